-- Writes the hashes in KEYS, and returns the places of those that were not at the version which
-- their delta follows. For each key, ARGV has: that version ('' to replace the hash), seconds to
-- live, the numbers of arguments for HDEL and HSET, and those arguments.
local function call_in_parts(command, key, first, count)
  -- unpack fails near 8,000 values.
  for from = first, first + count - 1, 4000 do
    redis.call(command, key, unpack(ARGV, from, math.min(from + 3999, first + count - 1)))
  end
end

local missed, at = {}, 1
for place, key in ipairs(KEYS) do
  local follows, removed, set = ARGV[at], tonumber(ARGV[at + 2]), tonumber(ARGV[at + 3])
  if follows == '' then
    redis.call('UNLINK', key)
  end
  if follows == '' or redis.pcall('HGET', key, '@version') == follows then
    call_in_parts('HDEL', key, at + 4, removed)
    call_in_parts('HSET', key, at + 4 + removed, set)
    if ARGV[at + 1] ~= '' then
      redis.call('EXPIRE', key, ARGV[at + 1])
    end
  else
    missed[#missed + 1] = place - 1
  end
  at = at + 4 + removed + set
end
return missed
