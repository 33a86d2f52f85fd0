-- Reads some entries of a scope without loading the rest, and with them some fields of the head.
--
-- KEYS  the head; the scope's live keys, deleted keys, their mirror, and its revisions
-- ARGV  a count, that many fields of the head, then the entries' keys
--
-- Returns those fields, the number of live entries, and for each key its pointer, the mirror's
-- copy of that, and the revision that it points to. Any of the three may be nil.

local last_field = 1 + ARGV[1]
local fields = last_field > 1 and redis.call('HMGET', KEYS[1], unpack(ARGV, 2, last_field)) or {}
local found = {}
for at = last_field + 1, #ARGV do
  local pointer = redis.call('HGET', KEYS[2], ARGV[at]) or redis.call('HGET', KEYS[3], ARGV[at])
  found[at - last_field] = {
    pointer,
    redis.call('HGET', KEYS[4], ARGV[at]),
    pointer and redis.call('HGET', KEYS[5], pointer:match('^%S*')),
  }
end
return { fields, redis.call('HLEN', KEYS[2]), found }
