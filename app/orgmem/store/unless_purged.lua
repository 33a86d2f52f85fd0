-- Writes what was worked out from some scopes, unless one of them has had a purge since.
--
-- KEYS[1]  the head, which has each scope's counter at its last purge
-- KEYS[2…] the keys that the commands write
-- ARGV[1]  JSON: for some such fields of the head, the counter at which the scope was read; and
--          the commands, as in commit.lua. The first must be one that a full server refuses.

local read, commands = unpack(cjson.decode(ARGV[1]))
for field, counter in pairs(read) do
  if (tonumber(redis.call('HGET', KEYS[1], field)) or 0) > tonumber(counter) then return 0 end
end
for _, command in ipairs(commands) do
  command[2] = KEYS[command[2]]
  if command[1] == 'ZREMRANGEBYSCORE' then command[4] = redis.call('TIME')[1] end
  redis.call(unpack(command))
end
return 1
