-- Links inline code such as `auc`, `Ranker(drop=…)`, `ranker.rank` or `kddnb fit` to its entry.
if not quarto.doc.is_format("html") then return {} end

-- nbdev has written both references before Quarto starts. Their anchors are the names to link.
local function entries(page)
  local file = assert(io.open(quarto.project.directory .. page))
  local targets = {}
  for anchor in file:read("a"):gmatch("` {#([%w_.-]+)") do
    targets[anchor] = page .. "#" .. anchor
  end
  file:close()
  return targets
end

local names = entries("/reference.qmd")
local commands = entries("/site/commands.qmd")

local function target_of(code)
  local command = code:match("^kddnb (%l+)")
  if command then return commands[command] end
  local name = code:gsub("%(.*%)$", ""):gsub("^kddnb%.", ""):gsub("^ranker%.", "Ranker.")
  return names[name]
end

local function leave(element) return element, false end

return {{
  traverse = "topdown",
  Meta = leave,
  Header = leave,
  Link = leave,
  Code = function(code)
    local target = target_of(code.text)
    if target and not code.classes:includes("parameter") then
      return pandoc.Link({ code }, target), false
    end
  end,
}}
