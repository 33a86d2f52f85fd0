-- Compares, then writes. Every rule was decided in Python, on the values that are compared here.
--
-- KEYS[1]  the head: the store's id and format, and each scope's counter and settings
-- KEYS[2]  the mark: set by this commit, so that a repeat of it finds it done
-- KEYS[3]  a key that must not exist either; the mark again if there is no other
-- KEYS[4…] the keys that the commands write
-- ARGV[1]  the mark's text
-- ARGV[2]  its lifetime in seconds
-- ARGV[3]  JSON: the text that each of some head fields must hold, and the commands, each as its
--          name, its key's index and its arguments. Those are strings: cjson rounds numbers.
--
-- Returns 1 if this mark stands, and nil if another does or the head has moved on.

local mark, other = unpack(redis.call('MGET', KEYS[2], KEYS[3]))
if mark or other then return mark == ARGV[1] end

local expected, commands = unpack(cjson.decode(ARGV[3]))
for field, text in pairs(expected) do
  if (redis.call('HGET', KEYS[1], field) or '') ~= text then return nil end
end

-- Lua does not roll back, so whatever could stop a command is found before the first write.
local types = {
  HSET = 'hash', HSETNX = 'hash', HDEL = 'hash', RPUSH = 'list', XADD = 'stream',
  ZADD = 'zset', ZREM = 'zset', ZREMRANGEBYSCORE = 'zset',
}
local sound, allowed = { [KEYS[1]] = true }, {}
for _, command in ipairs(commands) do
  local name, key = command[1], KEYS[command[2]]
  command[2] = key
  if types[name] and not sound[key] then
    local found = redis.call('TYPE', key).ok
    if found ~= 'none' and found ~= types[name] then
      return redis.error_reply('WRONGTYPE one of the keys holds something else')
    end
  end
  sound[key] = sound[key] or types[name] or name == 'DEL'
  if redis.acl_check_cmd and not allowed[name] then
    allowed[name] = redis.acl_check_cmd(unpack(command))
    if not allowed[name] then return redis.error_reply('NOPERM a command is forbidden') end
  end
  -- By the server's clock, which is the one that expires keys: a client's may be wrong.
  if name == 'ZREMRANGEBYSCORE' then command[4] = redis.call('TIME')[1] end
end

-- Out of memory, Redis refuses a script at its first write, but only if that write is one that
-- grows. This one is, so a full server refuses the commit whole.
redis.call('SET', KEYS[2], ARGV[1], 'EX', ARGV[2])
for _, command in ipairs(commands) do redis.call(unpack(command)) end
return 1
