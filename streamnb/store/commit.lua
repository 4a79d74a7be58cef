-- The store's one write. Redis undoes nothing after an error, so every check comes before the first change.
-- KEYS[1] remembers this writer's last commit. ARGV is that commit's token, a plan in JSON, then the fields and
-- values in the order in which the plan uses them.
local token, plan, at = ARGV[1], cjson.decode(ARGV[2]), 3
local journals, facts = plan.prefix .. 'journals', {':first', ':last', ':bytes', ':trimmed'}

local function take()
  at = at + 1
  return ARGV[at - 1]
end

local function in_bulk(command, tables)
  for _, name in ipairs(tables) do redis.call(command, plan.prefix .. name, unpack(cmsgpack.unpack(take()))) end
end

local function whole(number)
  return string.format('%.0f', number) -- tostring keeps only 14 digits
end

local function drop(name)
  redis.call('UNLINK', plan.prefix .. name)
  for _, fact in ipairs(facts) do redis.call('HDEL', journals, name .. fact) end
end

local function rename(old, new)
  drop(new)
  if redis.call('EXISTS', plan.prefix .. old) == 1 then redis.call('RENAME', plan.prefix .. old, plan.prefix .. new) end
  for _, fact in ipairs(facts) do
    local value = redis.call('HGET', journals, old .. fact)
    if value then redis.call('HSET', journals, new .. fact, value) end
  end
  drop(old)
end

local function append(step)
  local key, last_at, bytes_at = plan.prefix .. step.journal, step.journal .. ':last', step.journal .. ':bytes'
  local known = redis.call('HMGET', journals, last_at, bytes_at)
  local last, bytes = tonumber(known[1]) or 0, tonumber(known[2]) or 0
  for _ = 1, step.count do
    last = math.max(last + 1, tonumber(take()))
    local page = take()
    redis.call('XADD', key, whole(last) .. '-0', 'page', page)
    bytes = bytes + #page + plan.overhead
  end
  -- The oldest page's number is noted, so that finding nothing to drop reads no page.
  local first = tonumber(redis.call('HGET', journals, step.journal .. ':first')) or 0
  while bytes > 0 and (bytes > step.keep_bytes or first <= step.keep_after) do
    local oldest = redis.call('XRANGE', key, '-', '+', 'COUNT', 1)[1]
    first = tonumber(string.match(oldest[1], '%d+'))
    redis.call('HSET', journals, step.journal .. ':first', whole(first))
    if first > step.keep_after and (bytes <= step.keep_bytes or first == last) then break end
    redis.call('XDEL', key, oldest[1])
    redis.call('HSET', journals, step.journal .. ':trimmed', whole(first))
    bytes = bytes - #oldest[2][2] - plan.overhead
  end
  redis.call('HSET', journals, last_at, whole(last), bytes_at, whole(bytes))
end

if redis.call('GET', KEYS[1]) == token then return 1 end -- resent, because the answer was lost
for _, guard in ipairs(plan.guards) do
  local field, expected = take(), take()
  if redis.call('HGET', plan.prefix .. guard.table, field) ~= (guard.present and expected) then return 0 end
end

redis.call('SET', KEYS[1], token, 'EX', 600)
for _, name in ipairs(plan.drops) do drop(name) end
for _, step in ipairs(plan.renames) do rename(step[1], step[2]) end
in_bulk('HDEL', plan.deletes)
in_bulk('HSET', plan.puts)
for _, step in ipairs(plan.increments) do
  redis.call('HINCRBY', plan.prefix .. step[1], take(), step[2])
end
for _, step in ipairs(plan.appends) do append(step) end
return 1
