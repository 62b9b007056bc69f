-- Reads a board's published buckets as if they were one zset.
-- KEYS: the head, the directory.
-- ARGV: the format, then 'before' with a score and a member, or 'slice' with a position and a count.
-- Returns nothing unless the zsets are complete and in that format.
local head = redis.call('HMGET', KEYS[1], 'format', 'build', 'sequence', 'version', 'size')
if head[1] ~= ARGV[1] then return false end

local buckets, sizes, total = redis.call('LRANGE', KEYS[2], 0, -1), {}, 0
for n, bucket in ipairs(buckets) do
  sizes[n] = redis.call('ZCARD', bucket)
  total = total + sizes[n]
end
if total ~= tonumber(head[5]) then return false end

local function slice(position, count)
  local found = {}
  for n, bucket in ipairs(buckets) do
    if position < sizes[n] and count > 0 then
      local part = redis.call('ZRANGE', bucket, position, position + count - 1, 'WITHSCORES')
      found[#found + 1] = part
      position, count = 0, count - #part / 2
    else
      position = position - sizes[n]
    end
  end
  return found
end

-- Lua's own `<` on strings follows the server's locale.
local function precedes(left, right)
  for n = 1, math.min(#left, #right) do
    if left:byte(n) ~= right:byte(n) then return left:byte(n) < right:byte(n) end
  end
  return #left < #right
end

local before, found = 0, {}
if ARGV[2] == 'slice' then
  found = slice(tonumber(ARGV[3]), tonumber(ARGV[4]))
else
  local score, high = tonumber(ARGV[3]), total
  while before < high do
    local middle = math.floor((before + high) / 2)
    local entry = slice(middle, 1)[1]
    local other = tonumber(entry[2])
    if other < score or (other == score and precedes(entry[1], ARGV[4])) then
      before = middle + 1
    else
      high = middle
    end
  end
end
return {head[2], head[3], head[4], total, before, found}
