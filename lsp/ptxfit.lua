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

-- This file also works alone; then the server opens the machine code as a file.
local has_view = vim.api.nvim_get_runtime_file('lua/ptxfit/machine_code.lua', false)[1]

return {
  cmd = { find_server() or vim.fs.joinpath(home or '/', '.local', 'bin', 'ptxfit-server') },
  -- Not in the project: a PYTHONPATH with an empty entry would import code from there.
  cmd_cwd = home and vim.fn.isdirectory(home) == 1 and home or nil,
  filetypes = { 'ptx' },
  root_markers = { '.git' },
  handlers = { ['workspace/inlayHint/refresh'] = refresh_hints },
  commands = { ['ptxfit.machineCode'] = has_view and require('ptxfit.machine_code').open or nil },
}
