-- Compares, then writes. Every rule was decided in Python, on the values that are compared here.
--
-- KEYS[1]  the head: the store's id and format, and each scope's counter and settings
-- KEYS[2]  the mark: set by this commit, so that a repeat of it finds it done
-- KEYS[3]  a key that must not exist either; the mark again if there is no other
-- KEYS[4…] the keys that the commands write
-- ARGV     the mark's text and its lifetime in seconds; a count, then that many pairs of a head
--          field and its expected text; then each command as its name, its key's index, a count
--          and that many arguments
--
-- Returns the text of the mark that stands, or nil if the head has moved on.

local standing = redis.call('GET', KEYS[2]) or redis.call('GET', KEYS[3])
if standing then return standing end

local first_command = 4 + 2 * ARGV[3]
for at = 4, first_command - 1, 2 do
  if (redis.call('HGET', KEYS[1], ARGV[at]) or '') ~= ARGV[at + 1] then return nil end
end

-- Lua does not roll back, so whatever could stop a command is found before the first write.
local types = {
  HSET = 'hash', HDEL = 'hash', RPUSH = 'list', XADD = 'stream',
  ZADD = 'zset', ZREM = 'zset', ZREMRANGEBYSCORE = 'zset',
}
local commands, at = {}, first_command
while at <= #ARGV do
  local name, key, count = ARGV[at], KEYS[tonumber(ARGV[at + 1])], ARGV[at + 2]
  if types[name] then
    local found = redis.call('TYPE', key).ok
    if found ~= 'none' and found ~= types[name] then
      return redis.error_reply('WRONGTYPE one of the keys holds something else')
    end
  end
  commands[#commands + 1] = { name, key, unpack(ARGV, at + 3, at + 2 + count) }
  at = at + 3 + count
end

-- Out of memory, Redis refuses a script at its first write, but only if that write is one that
-- grows. This one is, so a full server refuses the commit whole.
redis.call('SET', KEYS[2], ARGV[1], 'EX', ARGV[2])
for _, command in ipairs(commands) do redis.call(unpack(command)) end
return ARGV[1]
