-- Writes the roster's rows that differ, and notes each in the list of changes.
--
-- KEYS[1]  the rows, by name
-- KEYS[2]  the changes: each name, scored by the version that last changed it
-- ARGV[1]  a row that changed after this version is newer than ours, and stays
-- ARGV[2]  JSON: each row's name and text. An empty text removes the row, and always counts.

local latest = redis.call('ZRANGE', KEYS[2], -1, -1, 'WITHSCORES')[2]
-- Raised to the clock, so that a version that a failover lost is not used again.
local version = math.max(tonumber(latest or 0) + 1, redis.call('TIME')[1] * 1000)

for name, text in pairs(cjson.decode(ARGV[2])) do
  local is_ours_newer = tonumber(redis.call('ZSCORE', KEYS[2], name) or 0) <= tonumber(ARGV[1])
  if is_ours_newer and redis.call('HGET', KEYS[1], name) ~= text then
    redis.call('ZADD', KEYS[2], version, name)
    if text == '' then
      redis.call('HDEL', KEYS[1], name)
    else
      redis.call('HSET', KEYS[1], name, text)
    end
  end
end
