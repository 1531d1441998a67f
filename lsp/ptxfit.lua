-- Neovim 0.11+ reads this from the runtime path on `vim.lsp.enable('ptxfit')`.
return {
  cmd = { 'ptxfit-server' },
  filetypes = { 'ptx' },
  root_markers = { '.git' },
}
