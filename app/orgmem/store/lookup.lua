-- Reads some entries of a scope without loading the rest.
--
-- KEYS  the scope's live keys, deleted keys and revisions
-- ARGV  the entries' keys
--
-- Returns the number of live entries, then for each key its latest revision or nil. A pointer
-- that leads nowhere gives empty text, which reads as damage and not as absence.

local found = { redis.call('HLEN', KEYS[1]) }
for index, key in ipairs(ARGV) do
  local pointer = redis.call('HGET', KEYS[1], key) or redis.call('HGET', KEYS[2], key)
  found[index + 1] = pointer and (redis.call('HGET', KEYS[3], pointer:match('^[^@]+')) or '')
end
return found
