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
local FOR_SOURCE_TOO = { 'hover', 'inlayHint', 'codeAction', 'didOpen', 'didChange', 'didSave', 'didClose' }

local function has_kernels(buffer)
  local filetype, mark = vim.bo[buffer].filetype, '^%s*@%s*triton%.jit'
  if filetype == 'c' or filetype == 'cpp' then
    local ending = vim.fn.fnamemodify(vim.api.nvim_buf_get_name(buffer), ':e')
    if not vim.list_contains(HEADERS, ending) then
      return ending == 'cu' or ending == 'cuh'
    end
    mark = '__global__'
  elseif filetype ~= 'python' then
    return true
  end
  return vim.iter(vim.api.nvim_buf_get_lines(buffer, 0, -1, false)):any(function(line) return line:find(mark) end)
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

-- This file also works alone; then the server opens the machine code as a file.
local has_view = vim.api.nvim_get_runtime_file('lua/ptxfit/machine_code.lua', false)[1]

return {
  cmd = { find_server() or vim.fs.joinpath(home or '/', '.local', 'bin', 'ptxfit-server') },
  -- Not in the project: a PYTHONPATH with an empty entry would import code from there.
  cmd_cwd = home and vim.fn.isdirectory(home) == 1 and home or nil,
  filetypes = { 'ptx', unpack(SOURCES) },
  root_markers = { '.git' },
  root_dir = root_dir,
  on_init = leave_source_to_others,
  handlers = { ['workspace/inlayHint/refresh'] = refresh_hints },
  commands = { ['ptxfit.machineCode'] = has_view and require('ptxfit.machine_code').open or nil },
}
