-- Picks the GPUs, and with none chosen says once how to.
local requests = require('ptxfit.requests')

local M = {}

local NOT_CHOSEN = { 'assumed', 'target', 'guess' }

local function use(buffer, gpus)
  local client = requests.client_of(buffer)
  requests.ask(client, 'pick', { gpus = gpus }, function()
    local choices = { 'Until Neovim quits', 'Save to ptxfit.toml' }
    vim.ui.select(choices, { prompt = ('Keep %s?'):format(table.concat(gpus, ', ')) }, function(_, index)
      if index == 2 then
        requests.ask(client, 'saveGpus', { uri = vim.uri_from_bufnr(buffer), gpus = gpus }, function(path)
          requests.ask(client, 'pick', vim.empty_dict(), function() vim.notify('Saved to ' .. path) end)
        end)
      end
    end)
  end)
end

--- Uses the GPUs in `names`, which commas part, or with none offers a list.
function M.pick(names)
  local buffer = vim.api.nvim_get_current_buf()
  local client = requests.client_of(buffer)
  if names ~= '' then
    return use(buffer, vim.split(names, '%s*,%s*', { trimempty = true }))
  end
  requests.ask(client, 'nativeGpus', vim.empty_dict(), function(native)
    requests.ask(client, 'gpus', { uri = vim.uri_from_bufnr(buffer) }, function(gpus)
      local rows = vim.tbl_map(function(name) return { name = name, description = 'this machine' } end, native)
      vim.list_extend(rows, vim.tbl_filter(function(each) return each.runsTheFile and not vim.list_contains(native, each.name) end, gpus))
      local function format_item(each) return ('%s (%s)'):format(each.name, each.description) end
      vim.ui.select(rows, { prompt = 'Which GPU should the figures be for?', format_item = format_item }, function(row)
        return row and use(buffer, { row.name })
      end)
    end)
  end)
end

--- A question would take the keyboard, so this is a message. A file in Neovim's state remembers it.
--- Returns whether the matter is settled for this buffer.
function M.offer_once(buffer)
  local told = vim.fs.joinpath(vim.fn.stdpath('state'), 'ptxfit-gpu-offered')
  local client = requests.client_of(buffer)
  if not client or vim.b[buffer].ptxfit_has_a_gpu or vim.uv.fs_stat(told) then
    return true
  end
  client:request('ptxfit/kernels', { uri = vim.uri_from_bufnr(buffer) }, function(_, summary)
    if not (summary and summary.kernels[1] and vim.api.nvim_buf_is_valid(buffer)) or vim.uv.fs_stat(told) then
      return
    end
    vim.b[buffer].ptxfit_has_a_gpu = true
    if not vim.list_contains(NOT_CHOSEN, summary.gpuOrigin) then
      return
    end
    pcall(vim.fn.writefile, {}, told)
    requests.ask(client, 'nativeGpus', vim.empty_dict(), function(native)
      local own = table.concat(native, ', ')
      local how = own == '' and 'Pick yours with :PtxfitGpu' or "For this machine's, run :PtxfitGpu " .. own
      vim.notify(('ptxfit: figures are for %s. %s'):format(table.concat(summary.gpus, ', '), how))
    end)
  end, buffer)
end

return M
