-- A page should open with its question, so a cell of imports starts folded.
function CodeBlock(code)
  local imports = code.text:match("^import ") or code.text:match("^from ")
  if imports and code.classes:includes("cell-code") then
    code.attributes["code-fold"] = "true"
    code.attributes["code-summary"] = "Imports"
    return code
  end
end
