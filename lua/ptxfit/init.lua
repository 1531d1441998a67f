-- Starts ptxfit for buffers with kernels, and turns on there what Neovim leaves off by default.
local M = {}

local MARGINS, NARROWEST = 20, 40

---@class ptxfit.Options
---@field settings? table The section `ptxfit`, such as `{ gpus = { 'H100' } }`.
---@field hints? boolean
---@field lenses? boolean What a hint leaves out, on a line above the kernel.
---@field diagnostics? boolean Their text, beside the line.
---@field completion? boolean As you type. Default: unless a completion plugin is loaded.
---@field folds? boolean

local function has_completion_plugin()
  return package.loaded['blink.cmp'] or package.loaded['cmp'] or _G.MiniCompletion
end

local function set_up_window(window, options)
  local own = vim.wo[window][0]
  local is_ptx = vim.bo[vim.api.nvim_win_get_buf(window)].filetype == 'ptx'
  if is_ptx and options.folds ~= false and own.foldmethod == 'manual' then
    own.foldlevel = 99
    own.foldmethod = 'expr'
    own.foldexpr = 'v:lua.vim.lsp.foldexpr()'
  end
  -- Unless the colour scheme gives hints a colour, they are too faint for figures that matter.
  local is_faint = vim.api.nvim_get_hl(0, { name = 'LspInlayHint' }).link == 'NonText'
  if options.hints ~= false and is_faint and own.winhighlight == '' then
    own.winhighlight = 'LspInlayHint:Comment'
  end
end

-- A virtual line is cut at the window's edge, and the advice comes last.
local function wrapped(diagnostic)
  local window = vim.fn.win_findbuf(diagnostic.bufnr)[1]
  local width = window and vim.api.nvim_win_get_width(window) or vim.o.columns
  local room, lines = math.max(width - diagnostic.col - MARGINS, NARROWEST), {}
  for word in diagnostic.message:gmatch('%S+') do
    if #lines > 0 and #lines[#lines] + #word < room then
      lines[#lines] = lines[#lines] .. ' ' .. word
    else
      table.insert(lines, word)
    end
  end
  return table.concat(lines, '\n')
end

local function attach(client, buffer, options)
  if options.hints ~= false then
    vim.lsp.inlay_hint.enable(true, { bufnr = buffer })
  end
  if options.lenses ~= false then
    require('ptxfit.lenses').attach(buffer)
  end
  vim.api.nvim_create_autocmd('DiagnosticChanged', {
    group = vim.api.nvim_create_augroup('ptxfit.gpu.' .. buffer, {}),
    buffer = buffer,
    callback = function() return require('ptxfit.gpu').offer_once(buffer) end,
  })
  local shown = vim.diagnostic.config() or {}
  if options.diagnostics ~= false and not (shown.virtual_text or shown.virtual_lines) then
    -- The end of a kernel's line belongs to its hint.
    local namespace = vim.lsp.diagnostic.get_namespace(client.id)
    vim.diagnostic.config({ virtual_lines = { format = wrapped } }, namespace)
    -- A split, such as the kernel panel, leaves them less room.
    vim.api.nvim_create_autocmd('WinResized', {
      group = vim.api.nvim_create_augroup('ptxfit.wrapping.' .. client.id, {}),
      callback = function() vim.diagnostic.show(namespace) end,
    })
  end
  local completes = options.completion or (options.completion == nil and not has_completion_plugin())
  if vim.bo[buffer].filetype ~= 'ptx' then
    vim.api.nvim_buf_create_user_command(buffer, 'PtxfitPtx', function()
      local arguments = { vim.uri_from_bufnr(buffer), vim.fn.line('.') - 1 }
      client:exec_cmd({ title = 'Show PTX', command = 'ptxfit.ptx', arguments = arguments }, { bufnr = buffer })
    end, { desc = 'Open the PTX of this line' })
  elseif completes then
    vim.bo[buffer].completeopt = 'menuone,noselect,popup'
    -- Neovim opens the menu on these alone, and an opcode starts with a letter.
    local triggers = client.server_capabilities.completionProvider.triggerCharacters
    if not vim.list_contains(triggers, 'a') then
      vim.list_extend(triggers, vim.split('abcdefghijklmnopqrstuvwxyz', ''))
    end
    vim.lsp.completion.enable(true, client.id, buffer, { autotrigger = true })
  end
  for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
    set_up_window(window, options)
  end
end

local function add_commands()
  local requests = require('ptxfit.requests')
  local function command(name, desc, run, more)
    vim.api.nvim_create_user_command(name, run, vim.tbl_extend('force', { desc = desc }, more or {}))
  end
  command('PtxfitDetails', 'Show all of the kernel at the cursor, in a split that follows it', function()
    require('ptxfit.details').show(vim.api.nvim_get_current_buf())
  end)
  command('PtxfitPeak', 'Go to the line where the most registers are live', function()
    requests.with_kernel(requests.go_to_peak)
  end)
  command('PtxfitMachineCode', "Show the kernel's machine code", function()
    requests.with_kernel(require('ptxfit.machine_code').show)
  end)
  command('PtxfitKernels', 'List the kernels, the worst first. With !, compile those that lack figures', function(given)
    require('ptxfit.kernels').list(given.args, given.bang)
  end, { nargs = '*', bang = true })
  command('PtxfitGpu', 'Pick the GPUs', function(given) require('ptxfit.gpu').pick(given.args) end, { nargs = '*' })
end

---@param options? ptxfit.Options
function M.setup(options)
  options = options or {}
  if vim.fn.has('nvim-0.11') == 0 then
    return vim.notify('ptxfit needs Neovim 0.11 or later.', vim.log.levels.ERROR)
  end
  if options.settings then
    vim.lsp.config('ptxfit', { settings = { ptxfit = options.settings } })
  end
  local shows = { kernelPanel = true, codeLenses = options.lenses ~= false }
  vim.lsp.config('ptxfit', { capabilities = { experimental = shows } })
  add_commands()
  local group = vim.api.nvim_create_augroup('ptxfit', {})
  vim.api.nvim_create_autocmd('LspAttach', {
    group = group,
    callback = function(event)
      local client = vim.lsp.get_client_by_id(event.data.client_id)
      if client and client.name == 'ptxfit' then
        attach(client, event.buf, options)
      end
    end,
  })
  -- For a buffer that was hidden when the server attached.
  vim.api.nvim_create_autocmd('BufWinEnter', {
    group = group,
    callback = function(event)
      if vim.lsp.get_clients({ bufnr = event.buf, name = 'ptxfit' })[1] then
        set_up_window(vim.api.nvim_get_current_win(), options)
      end
    end,
  })
  vim.api.nvim_create_autocmd('FileType', {
    group = group,
    pattern = { 'ptx', 'cuda' },
    once = true,
    callback = function()
      local command = vim.lsp.config.ptxfit.cmd
      -- Neovim would say so only in its log.
      if type(command) == 'table' and vim.fn.executable(command[1]) == 0 then
        vim.notify('ptxfit-server was not found. See :checkhealth ptxfit', vim.log.levels.WARN)
      end
    end,
  })
  vim.lsp.enable('ptxfit')
end

return M
