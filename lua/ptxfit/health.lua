-- :checkhealth ptxfit
local M = {}

local TIME_LIMIT_MS = 30000

local function run(command, folder)
  local started, process = pcall(vim.system, command, { text = true, cwd = folder })
  if not started then
    return nil, process
  end
  local result = process:wait(TIME_LIMIT_MS)
  if result.code ~= 0 then
    return nil, vim.trim(result.stderr ~= '' and result.stderr or 'exit status ' .. result.code)
  end
  return vim.trim(result.stdout)
end

local function check_server(config)
  local plugin = vim.fn.fnamemodify(debug.getinfo(1, 'S').source:sub(2), ':p:h:h:h')
  local install = ('Run `uv tool install ".[nvcc]"` in %s, then restart Neovim.'):format(plugin)
  if vim.fn.executable(config.cmd[1]) == 0 then
    vim.health.error('ptxfit-server was not found.', install)
    return false
  end
  local version, failure = run(vim.list_extend(vim.list_slice(config.cmd), { '--version' }), config.cmd_cwd)
  if not version then
    vim.health.error(('%s does not run: %s'):format(config.cmd[1], failure), install)
    return false
  end
  vim.health.ok(('%s at %s'):format(version, config.cmd[1]))
  return true
end

local function check_use()
  -- Before 0.11.2, Neovim cannot tell.
  if vim.lsp.is_enabled and not vim.lsp.is_enabled('ptxfit') then
    vim.health.warn('ptxfit is not enabled.', "Add `require('ptxfit').setup()` to your config.")
    return
  end
  vim.health.ok('Enabled for PTX, CUDA and Triton files')
  for _, client in ipairs(vim.lsp.get_clients({ name = 'ptxfit' })) do
    for buffer in pairs(client.attached_buffers) do
      local name = vim.fn.bufname(buffer)
      if vim.lsp.inlay_hint.is_enabled({ bufnr = buffer }) then
        vim.health.ok(('Attached to %s, with hints'):format(name))
      else
        vim.health.warn(('Hints are off in %s.'):format(name), ':lua vim.lsp.inlay_hint.enable(true)')
      end
    end
  end
end

local function check_tools(config)
  local server = vim.uv.fs_realpath(vim.fn.exepath(config.cmd[1])) or config.cmd[1]
  local command = { vim.fs.joinpath(vim.fs.dirname(server), 'ptxfit'), 'doctor', '--format=json' }
  local ptxas = vim.tbl_get(config, 'settings', 'ptxfit', 'ptxasPath')
  vim.list_extend(command, type(ptxas) == 'string' and { '--ptxas=' .. ptxas } or {})
  local output, failure = run(vim.list_extend(command, { '--', vim.fn.getcwd() }), config.cmd_cwd)
  local is_json, report = pcall(vim.json.decode, output or '', { luanil = { object = true } })
  if not is_json then
    vim.health.warn('`ptxfit doctor` gave no report: ' .. (failure or report))
    return
  end
  for _, each in ipairs(report.ptxas) do
    if not each.problem then
      vim.health.ok(('ptxas %s at %s: figures are exact'):format(each.version, each.path))
    end
  end
  local nvdisasm = vim.iter(report.nvdisasm):find(function(each) return not each.problem end)
  if nvdisasm then
    vim.health.ok(('nvdisasm %s at %s: machine code can be shown'):format(nvdisasm.version, nvdisasm.path))
  else
    vim.health.info('Machine code needs nvdisasm, which ptxfit[cuda] and the CUDA toolkit bring.')
  end
  local nvcc = vim.iter(report.nvcc or {}):find(function(each) return not each.problem end)
  if not nvcc then
    vim.health.info('CUDA source needs a working nvcc, which ptxfit[nvcc] brings. `ptxfit doctor` says more.')
  elseif vim.tbl_get(config, 'settings', 'ptxfit', 'compileCuda') == true then
    vim.health.ok(('nvcc %s at %s: CUDA source is compiled'):format(nvcc.version, nvcc.path))
  else
    vim.health.info('CUDA source is compiled once you set `settings = { compileCuda = true }`.')
  end
  if report.project then
    vim.health.info('Project settings: ' .. report.project)
  end
  for _, problem in ipairs(report.problems) do
    vim.health.warn(problem)
  end
end

function M.check()
  vim.health.start('ptxfit')
  if vim.fn.has('nvim-0.11') == 0 then
    vim.health.error('ptxfit needs Neovim 0.11 or later.')
    return
  end
  local config = vim.lsp.config.ptxfit
  -- A function in its place starts the server in a way of the user's own.
  local can_run = type(config.cmd) == 'table' and check_server(config)
  check_use()
  if can_run then
    check_tools(config)
  end
end

return M
