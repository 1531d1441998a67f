-- What the plugin's commands share: asking the server, and finding the kernel at the cursor.
local M = {}

--- With no buffer, any of ptxfit's clients will do.
function M.client_of(buffer)
  if buffer == nil or vim.api.nvim_buf_is_loaded(buffer) then
    return vim.lsp.get_clients({ bufnr = buffer, name = 'ptxfit' })[1]
  end
end

function M.warn(message)
  vim.notify(message, vim.log.levels.WARN)
end

--- Calls `take` with the answer, or tells the user why there is none.
function M.ask(client, method, params, take)
  if not client then
    return M.warn('ptxfit is not running here. Open a file that has kernels.')
  end
  client:request('ptxfit/' .. method, params, function(failure, answer)
    if failure then
      return M.warn(failure.message)
    end
    take(answer)
  end)
end

--- Calls `take` with the kernel at the cursor, or the only one, or the one that the user chooses.
function M.with_kernel(take)
  local buffer, line = vim.api.nvim_get_current_buf(), vim.fn.line('.') - 1
  local uri = vim.uri_from_bufnr(buffer)
  M.ask(M.client_of(buffer), 'kernels', { uri = uri }, function(summary)
    local kernels = summary and summary.kernels or {}
    local function chosen(kernel)
      if kernel then
        take(buffer, { uri = uri, kernel = kernel.name })
      end
    end
    local here = vim.iter(kernels):find(function(each)
      return each.range.start.line <= line and line <= each.range['end'].line
    end)
    if #kernels == 0 then
      M.warn(summary and summary.whyNotExact or 'This file has no kernel.')
    elseif here or #kernels == 1 then
      chosen(here or kernels[1])
    else
      local function format_item(each) return each.shortName .. '  ' .. each.figures end
      vim.ui.select(kernels, { prompt = 'Which kernel?', format_item = format_item }, chosen)
    end
  end)
end

--- Goes to a line, from 0, in the window that shows `source`.
function M.go_to(source, uri, line)
  local window = vim.fn.bufwinid(source)
  if window ~= -1 then
    vim.api.nvim_set_current_win(window)
  end
  local start = { line = line, character = 0 }
  vim.lsp.util.show_document({ uri = uri, range = { start = start, ['end'] = start } }, 'utf-8', { focus = true })
  vim.cmd('normal! ^')
end

function M.go_to_peak(source, kernel)
  M.ask(M.client_of(source), 'peak', kernel, function(peak) M.go_to(source, peak.uri, peak.range.start.line) end)
end

return M
