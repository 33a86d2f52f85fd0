-- Reads some entries of a scope without loading the rest, and with them some fields of the head.
--
-- KEYS  the head; the scope's live keys, deleted keys and revisions
-- ARGV  a count, that many fields of the head, then the entries' keys
--
-- Returns those fields, the number of live entries, and for each key its latest revision or nil.
-- A pointer that leads nowhere gives empty text, which reads as damage and not as absence.

local last_field = 1 + ARGV[1]
local fields = last_field > 1 and redis.call('HMGET', KEYS[1], unpack(ARGV, 2, last_field)) or {}
local revisions = {}
for at = last_field + 1, #ARGV do
  local pointer = redis.call('HGET', KEYS[2], ARGV[at]) or redis.call('HGET', KEYS[3], ARGV[at])
  revisions[at - last_field] = pointer and (redis.call('HGET', KEYS[4], pointer:match('^[^@]+')) or '')
end
return { fields, redis.call('HLEN', KEYS[2]), revisions }
