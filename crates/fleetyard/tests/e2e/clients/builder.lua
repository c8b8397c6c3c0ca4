-- Each time that the world starts, this says how high its tower is, and adds a stone to it.
local foot = {x = 0, y = 200, z = 0}
minetest.after(0, minetest.emerge_area, foot, foot, function()
  minetest.after(0, function()
    local top = vector.new(foot)
    while minetest.get_node(top).name == "default:stone" do
      top.y = top.y + 1
    end
    minetest.set_node(top, {name = "default:stone"})
    minetest.log("action", "the tower had " .. (top.y - foot.y) .. " stones; " .. minetest.settings:get("motd"))
  end)
end)

-- The test has no client. So the example's mod is told that ann is in the game while a file of that name exists.
local ann, was_in = {get_player_name = function() return "ann" end}, false
minetest.register_globalstep(function()
  local file = io.open(minetest.get_worldpath() .. "/ann")
  if file then file:close() end
  if (file ~= nil) ~= was_in then
    was_in = not was_in
    for _, callback in ipairs(was_in and minetest.registered_on_joinplayers or minetest.registered_on_leaveplayers) do
      if minetest.callback_origins[callback].mod == "fleetyard" then callback(ann) end
    end
  end
end)
