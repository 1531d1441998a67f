-- Neovim 0.11+ reads this from the runtime path on `vim.lsp.enable('ptxfit')`.
local is_windows = vim.fn.has('win32') == 1
local home = vim.uv.os_homedir()

-- On PATH, where uv and pipx put commands, or in this plugin's own environment.
local function find_server()
  local plugin = vim.fn.fnamemodify(debug.getinfo(1, 'S').source:sub(2), ':p:h:h')
  local folders = vim.split(vim.env.PATH or '', is_windows and ';' or ':')
  for _, variable in ipairs({ 'UV_TOOL_BIN_DIR', 'XDG_BIN_HOME', 'PIPX_BIN_DIR' }) do
    table.insert(folders, vim.env[variable] or '')
  end
  table.insert(folders, vim.fs.joinpath(home or '', '.local', 'bin'))
  table.insert(folders, vim.fs.joinpath(plugin, '.venv', is_windows and 'Scripts' or 'bin'))
  for _, folder in ipairs(folders) do
    local program = vim.fs.joinpath(folder, is_windows and 'ptxfit-server.exe' or 'ptxfit-server')
    -- A relative folder would point into the project that is being edited.
    if vim.fn.isabsolutepath(folder) == 1 and vim.fn.executable(program) == 1 then
      return program
    end
  end
end

-- Neovim's own handler skips hidden buffers, and if the screen is drawn before the new hints come,
-- it keeps the old ones until the next edit. The estimate would then stay in place of ptxas's figure.
local function refresh_hints(_, _, context)
  local client, hints = vim.lsp.get_client_by_id(context.client_id), vim.lsp.inlay_hint
  for buffer in pairs(client and client.attached_buffers or {}) do
    local function show(...)
      if vim.api.nvim_buf_is_loaded(buffer) and hints.is_enabled({ bufnr = buffer }) then
        hints.enable(false, { bufnr = buffer })
        hints.enable(true, { bufnr = buffer })
        vim.lsp.handlers['textDocument/inlayHint'](...)
      end
    end
    if hints.is_enabled({ bufnr = buffer }) then
      local last = { line = vim.api.nvim_buf_line_count(buffer), character = 0 }
      client:request('textDocument/inlayHint', {
        textDocument = vim.lsp.util.make_text_document_params(buffer),
        range = { start = { line = 0, character = 0 }, ['end'] = last },
      }, show, buffer)
    end
  end
  return vim.NIL
end

local SOURCES = { 'cuda', 'python', 'c', 'cpp' }
local HEADERS = { 'h', 'hh', 'hpp', 'hxx', 'inc', 'inl', 'tpp' }
local FOR_SOURCE_TOO = { 'hover', 'inlayHint', 'codeAction', 'codeLens', 'didOpen', 'didChange', 'didSave', 'didClose' }

local JITS = { '%.jit$', '%._?runtime%.jit$', '%._?runtime%.jit%.jit$' }
local LONGEST_HEAD = 400

local function is_of_triton(text)
  return text:find('triton', 1, true) or text:find('gluon', 1, true)
end

local function names_jit(dotted)
  return vim.iter(JITS):any(function(ending)
    return ('.' .. dotted):find('%.triton' .. ending) or ('.' .. dotted):find('%.gluon' .. ending)
  end)
end

-- What each name stands for that the text imports from Triton, or from a module that hands it on.
local function imports_of_triton(text)
  local meanings = {}
  local function bind(prefix, names)
    for item in names:gsub('#[^\n]*', ''):gsub('%*', 'jit'):gmatch('[^,]+') do
      local name = item:match('[%w_.]+')
      if name and is_of_triton(prefix .. name) then
        meanings[item:match('%sas%s+([%w_]+)') or name] = prefix .. name
      end
    end
  end
  for names in text:gmatch('\n[ \t]*import[ \t]([^\n]*)') do
    bind('', names)
  end
  for module, at in text:gmatch('\n[ \t]*from[ \t]+([%w_.]+)[ \t]+import[ \t]*()') do
    bind(module .. '.', text:match('^%([^()]*%)', at) or text:match('^[^\n]*', at))
  end
  return meanings
end

-- `vscode-extension/src/pythonKernels.ts` decides in the same way.
local function has_triton_kernel(text)
  if not (is_of_triton(text) and text:find('jit', 1, true)) then
    return false
  end
  text = '\n' .. text:gsub('%f[%w_.][%w_.]*partial%(%s*', '')
  local meanings = imports_of_triton(text)
  local function resolved(dotted) return (dotted:gsub('^[%w_]+', meanings)) end
  local function is_jit(dotted) return names_jit(dotted) or names_jit(resolved(dotted)) end
  for name, value, after in text:gmatch('\n[ \t]*([%w_]+)[ \t]*=[ \t]*([%w_.]+)()') do
    if text:find('^%([ \t]*[%w_]+[ \t]*[,)]', after) and is_jit(value) then
      return true
    end
    meanings[name] = is_of_triton(resolved(value)) and resolved(value) or meanings[name]
  end
  return vim.iter(text:gmatch('\n[ \t]*@[ \t]*([%w_.]+)')):any(is_jit)
end

-- CUDA C++ in a string, as for CuPy.
local function has_cuda_kernel(text)
  text = text:gsub('void%s+__global__', '__global__ void')
  for at in text:gmatch('__global__()') do
    if text:sub(at, at + LONGEST_HEAD):find('^[^;]-%f[%w_]void%s+[^%s;(][^;(]*%(') then
      return true
    end
  end
  return false
end

local function has_kernels(buffer)
  local function text() return table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, false), '\n') end
  local filetype = vim.bo[buffer].filetype
  if filetype == 'python' then
    return has_triton_kernel(text()) or has_cuda_kernel(text())
  elseif filetype ~= 'c' and filetype ~= 'cpp' then
    return true
  end
  local ending = vim.fn.fnamemodify(vim.api.nvim_buf_get_name(buffer), ':e')
  if vim.list_contains(HEADERS, ending) then
    return text():find('__global__', 1, true) ~= nil
  end
  return ending == 'cu' or ending == 'cuh'
end

-- Other Python and C++ files start nothing, unless they are saved with a kernel.
local function root_dir(buffer, attach)
  local function try()
    if has_kernels(buffer) then
      attach(vim.fs.root(buffer, vim.lsp.config.ptxfit.root_markers))
      return true
    end
  end
  local group = vim.api.nvim_create_augroup('ptxfit.waiting', { clear = false })
  vim.api.nvim_clear_autocmds({ group = group, buffer = buffer })
  if not try() then
    vim.api.nvim_create_autocmd('BufWritePost', { group = group, buffer = buffer, callback = try })
  end
end

-- So that completion, navigation and colours in source stay with clangd or the Python server.
local function leave_source_to_others(client)
  local supports = client.supports_method
  client.supports_method = function(self, method, buffer, ...)
    local feature = type(method) == 'string' and method:match('^textDocument/(%w+)')
    local own = type(buffer) == 'number' and vim.api.nvim_buf_is_valid(buffer) and buffer or 0
    local is_source = vim.list_contains(SOURCES, vim.bo[own].filetype)
    if feature and is_source and not vim.list_contains(FOR_SOURCE_TOO, feature) then
      return false
    end
    return supports(self, method, buffer, ...)
  end
end

-- This file also works alone; then the server opens the machine code and the details as files.
local has_views = vim.api.nvim_get_runtime_file('lua/ptxfit/machine_code.lua', false)[1]
local VIEWS = {
  ['ptxfit.machineCode'] = function(command)
    local uri, kernel, gpu = unpack(command.arguments)
    require('ptxfit.machine_code').show(vim.uri_to_bufnr(uri), { uri = uri, kernel = kernel, gpu = gpu })
  end,
  ['ptxfit.details'] = function(command)
    require('ptxfit.details').show(vim.uri_to_bufnr(command.arguments[1]), command.arguments[2])
  end,
}

return {
  cmd = { find_server() or vim.fs.joinpath(home or '/', '.local', 'bin', 'ptxfit-server') },
  -- Not in the project: a PYTHONPATH with an empty entry would import code from there.
  cmd_cwd = home and vim.fn.isdirectory(home) == 1 and home or nil,
  filetypes = { 'ptx', unpack(SOURCES) },
  root_markers = { '.git' },
  root_dir = root_dir,
  on_init = leave_source_to_others,
  handlers = { ['workspace/inlayHint/refresh'] = refresh_hints },
  commands = has_views and VIEWS or nil,
}
