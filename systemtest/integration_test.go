//go:build integration

package systemtest

import (
	"testing"

	"example.com/treeline/internal/testbed"
)

// TestApacheKafka is `make integration`. Within it, newSystem is on the real brokers. Only this list is behind the
// build tag, so that every build checks the rest.
func TestApacheKafka(t *testing.T) {
	apache = testbed.NewApacheKafka(t)
	t.Cleanup(func() { apache = nil })

	// These are parallel, and leave the brokers alone.
	t.Run("Members", func(t *testing.T) {
		t.Run("WhoToFollow", testWhoToFollow)
		t.Run("Tables", testTables)
		t.Run("Catalogue", testCatalogue)
		t.Run("KilledWhilePublishing", TestKilledWhilePublishing)
		t.Run("FrozenInTurn", TestFrozenInTurn)
		t.Run("ShardsKilledAddedAndRemoved", TestShardsKilledAddedAndRemoved)
		t.Run("ShardsFrozenInTurn", TestShardsFrozenInTurn)
		t.Run("RedisKilledAndFlushed", TestRedisKilledAndFlushed)
		t.Run("Transactions", testTransactions)
		t.Run("Compaction", testCompaction)
		t.Run("Retention", testRetention)
		t.Run("GroupInKafkasTools", testGroupInKafkasTools)
		t.Run("DocumentedACLs", testDocumentedACLs)
		t.Run("OAuth", testOAuth)
	})

	t.Run("S3", func(t *testing.T) {
		store := useStore(t)
		t.Run("Objects", testS3Objects)
		t.Run("Checkpoints", func(t *testing.T) { testCheckpointsInS3(t, store) })
	})

	// Each of these has the cluster to itself.
	t.Run("LoadingCoordinator", testLoadingCoordinator)
	t.Run("SendWhileLeadersMove", testSendWhileLeadersMove)
	t.Run("RollingRestart", testRollingRestart)
	t.Run("BrokerFaults", testBrokerFaults)
}
