package check

import (
	"context"
	"strings"

	"github.com/redis/go-redis/v9"

	"example.com/treeline/config"
	"example.com/treeline/internal/connect"
)

// redisCommands is what `run` needs, as docs/security.md lists it.
var redisCommands = strings.Fields("eval scan hgetall hget hmget hset del exists zadd zrevrange sadd srem scard")

// permittedScript returns those of the commands in ARGV that the user may not run on KEYS[1], and runs none.
// Redis can tell since version 7.
const permittedScript = `
if not redis.acl_check_cmd then return {'?'} end
local arguments = {eval = {'', '1', KEYS[1]}, scan = {'0'}, hset = {KEYS[1], '1', '1'}, zadd = {KEYS[1], '1', '1'},
  hget = {KEYS[1], '1'}, hmget = {KEYS[1], '1'}, sadd = {KEYS[1], '1'}, srem = {KEYS[1], '1'}, zrevrange = {KEYS[1], '0', '0'}}
local denied = {}
for _, command in ipairs(ARGV) do
  if not redis.acl_check_cmd(command, unpack(arguments[command] or {KEYS[1]})) then denied[#denied + 1] = '+' .. command end
end
return denied`

// checkRedis reports whether the server answers.
func (c *checker) checkRedis(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	commands := make([]any, len(redisCommands))
	for i, command := range redisCommands {
		commands[i] = command
	}
	denied, err := c.redis.Eval(ctx, permittedScript, []string{c.cfg.RedisPrefix + ":meta"}, commands...).StringSlice()
	switch {
	case connect.Refused(err):
		c.fail("Redis", "an ACL is missing: %v\nAllow this user ~%s:* +%s", err, c.cfg.RedisPrefix, strings.Join(redisCommands, " +"))
		return false
	case err != nil:
		c.fail("Redis", "%v", unreachable(connect.RedisError(c.cfg, err), "REDIS_URL"))
		return false
	case len(denied) == 0:
		c.ok("Redis", "%s answers, and no ACL is missing", c.cfg.RedisAddress())
	case denied[0] == "?":
		c.ok("Redis", "%s answers; before version 7, its ACLs cannot be tried without writing", c.cfg.RedisAddress())
	default:
		c.fail("Redis", "an ACL is missing: allow this user %s", strings.Join(denied, " "))
	}
	c.checkRedisInfo(ctx)
	return true
}

// checkRedisInfo finds nothing where the user may not run INFO, which Treeline does not need.
func (c *checker) checkRedisInfo(ctx context.Context) {
	info := redis.NewInfoCmd(ctx, "info")
	if c.redis.Process(ctx, info) != nil {
		return
	}
	if info.Item("Cluster", "cluster_enabled") == "1" && !c.cfg.RedisCluster {
		c.fail("Redis", "this is a cluster: set %sREDIS_CLUSTER=true", config.Prefix)
	}
	if info.Item("Replication", "role") == "slave" && !c.cfg.RedisCluster {
		c.fail("Redis", "this is a replica: point %sREDIS_URL at the master", config.Prefix)
	}
	if policy := info.Item("Memory", "maxmemory_policy"); strings.HasPrefix(policy, "allkeys") && info.Item("Memory", "maxmemory") != "0" {
		c.warn("Redis", "under maxmemory-policy %s, a full server evicts vectors: set it to noeviction", policy)
	}
}
