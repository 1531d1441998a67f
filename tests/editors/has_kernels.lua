-- nvim --clean --headless -n -l has_kernels.lua REPOSITORY FILE...
-- Prints whether each Python file would start the server, as JSON.
vim.opt.rtp:prepend(arg[1])

local starts = {}
for at = 2, #arg do
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, vim.fn.readfile(arg[at]))
  vim.cmd(('noautocmd call setbufvar(%d, "&filetype", "python")'):format(buffer))
  starts[at - 1] = false
  vim.lsp.config.ptxfit.root_dir(buffer, function() starts[at - 1] = true end)
end
io.write(vim.json.encode(starts))
