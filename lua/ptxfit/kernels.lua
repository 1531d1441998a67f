-- Every kernel of the workspace in the quickfix list, the worst first.
local requests = require('ptxfit.requests')

local M = {}

local TYPES = { error = 'E', warning = 'W' }

local function dotted(parts)
  return table.concat(vim.tbl_filter(function(each) return each ~= '' end, parts), ' · ')
end

local function item_of(row, file)
  local state = row.status == 'stale' and 'stale' or row.status == 'unknown' and 'not built' or ''
  local gpu = row.gpu ~= '' and 'on ' .. row.gpu or ''
  local origin = row.status == 'unknown' and '' or file.origin
  local figures, rest = dotted({ state, row.share, row.registers, row.blocks }), dotted({ row.label, gpu, row.remarks, origin })
  return {
    lnum = row.line + 1,
    col = row.column + 1,
    type = TYPES[row.status],
    text = dotted({ figures, rest }),
    user_data = { figures = figures, rest = rest },
  }
end

local function items_of(files, words)
  local items = {}
  local function add(file, item, more)
    local text = table.concat({ file.folder, '/', file.name, ' ', item.text, ' ', more }):lower()
    if vim.iter(words):all(function(word) return text:find(word, 1, true) end) then
      item.filename, item.module = vim.uri_to_fname(file.uri), file.name
      table.insert(items, item)
    end
  end
  for _, file in ipairs(files) do
    for _, template in ipairs(file.templates) do
      for _, row in ipairs(template.kernels) do
        add(file, item_of(row, file), row.signature .. ' ' .. row.status)
      end
    end
    if file.trouble ~= '' then
      add(file, { lnum = 1, text = file.trouble, type = 'I', user_data = { figures = '', rest = file.trouble } }, '')
    end
  end
  return items
end

-- The figures come first, as a long path or name would push them out of sight.
local function lines_of(wanted)
  local items, lines = vim.fn.getqflist({ id = wanted.id, items = 0 }).items, {}
  for at = wanted.start_idx, wanted.end_idx do
    local item, own = items[at], items[at].user_data
    table.insert(lines, ('%-1s %s |%s:%d| %s'):format(item.type, own.figures, item.module, item.lnum, own.rest))
  end
  return lines
end

--- Lists the kernels that have each word of `filter`. With `compiles`, those that lack figures get them.
function M.list(filter, compiles)
  local client = requests.client_of(vim.api.nvim_get_current_buf()) or requests.client_of()
  local function list()
    requests.ask(client, 'workspace', { waits = true, listsAnew = true }, function(workspace)
      local items = items_of(workspace.files, vim.split(filter:lower(), '%s+', { trimempty = true }))
      if #items == 0 then
        return requests.warn(filter == '' and 'No kernels were found.' or 'No kernel matches ' .. filter .. '.')
      end
      vim.fn.setqflist({}, ' ', { title = 'ptxfit: kernels by file, the worst first', items = items, quickfixtextfunc = lines_of })
      vim.cmd('botright copen')
      vim.wo[0][0].wrap = false
    end)
  end
  if not (compiles and client) then
    return list()
  end
  client:request('ptxfit/compile', vim.empty_dict(), function(failure)
    if failure then
      requests.warn(failure.message)
    end
    list()
  end)
end

return M
