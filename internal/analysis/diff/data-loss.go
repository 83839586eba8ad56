package diff

import (
	"slices"
	"strings"

	"flate/internal/manifest"
)

// dataKinds lists, by API group, the kinds whose deletion takes data with it.
var dataKinds = map[string]string{
	"":                                  "Namespace PersistentVolume PersistentVolumeClaim",
	"apps":                              "StatefulSet",
	"apiextensions.k8s.io":              "CustomResourceDefinition",
	"snapshot.storage.k8s.io":           "VolumeSnapshot VolumeSnapshotContent",
	"acid.zalan.do":                     "postgresql",
	"apps.foundationdb.org":             "FoundationDBCluster",
	"apps.kubeblocks.io":                "Cluster",
	"cassandra.datastax.com":            "CassandraDatacenter",
	"ceph.rook.io":                      "CephCluster CephBlockPool CephFilesystem CephObjectStore",
	"clickhouse.altinity.com":           "ClickHouseInstallation",
	"couchbase.com":                     "CouchbaseCluster CouchbaseBucket",
	"crdb.cockroachlabs.com":            "CrdbCluster",
	"dragonflydb.io":                    "Dragonfly",
	"elasticsearch.k8s.elastic.co":      "Elasticsearch",
	"k8s.mariadb.com":                   "MariaDB",
	"k8ssandra.io":                      "K8ssandraCluster",
	"kafka.strimzi.io":                  "Kafka KafkaNodePool KafkaTopic",
	"kubedb.com":                        "Elasticsearch MariaDB MongoDB MySQL Postgres Redis",
	"longhorn.io":                       "Volume",
	"minio.min.io":                      "Tenant",
	"moco.cybozu.com":                   "MySQLCluster",
	"mongodbcommunity.mongodb.com":      "MongoDBCommunity",
	"mysql.oracle.com":                  "InnoDBCluster",
	"objectbucket.io":                   "ObjectBucket ObjectBucketClaim",
	"opensearch.opster.io":              "OpenSearchCluster",
	"pgv2.percona.com":                  "PerconaPGCluster",
	"pingcap.com":                       "TidbCluster",
	"postgres-operator.crunchydata.com": "PostgresCluster",
	"postgresql.cnpg.io":                "Cluster",
	"psmdb.percona.com":                 "PerconaServerMongoDB",
	"pxc.percona.com":                   "PerconaXtraDBCluster",
	"rabbitmq.com":                      "RabbitmqCluster",
	"redis.redis.opstreelabs.in":        "Redis RedisCluster RedisReplication",
	"scylla.scylladb.com":               "ScyllaCluster",
	"stackgres.io":                      "SGCluster",
}

// dataLoss finds the objects that hold data, and that are deleted in some order of reconciliations.
func dataLoss(c *comparison) (found []Finding) {
	for _, e := range c.effects {
		if e.Destroys() && c.holdsData(e.Before) {
			found = append(found, c.about(e, "holds data and "+c.fate(e), c.rescue(e.Removal)))
		}
	}
	return found
}

// holdsData knows the common databases by name, and others by their kind's name
// or by the storage that they ask for.
func (c *comparison) holdsData(o *manifest.Object) bool {
	declared := func(kind string) bool {
		return strings.EqualFold(kind, o.ID.Kind) || strings.EqualFold(kind, o.ID.Kind+"."+o.ID.Group)
	}
	if slices.Contains(strings.Fields(dataKinds[o.ID.Group]), o.ID.Kind) || slices.ContainsFunc(c.DataKinds, declared) {
		return true
	}
	if !strings.Contains(o.ID.Group, ".") || strings.HasSuffix(o.ID.Group, ".k8s.io") ||
		strings.Contains(o.ID.Group, "fluxcd.") {
		return false
	}
	named := slices.ContainsFunc([]string{"Database", "DatabaseInstance", "DBCluster", "DBInstance", "SQLInstance", "Bucket"},
		func(suffix string) bool { return strings.HasSuffix(o.ID.Kind, suffix) })
	return named || strings.Contains(o.JSON(), `"volumeClaimTemplate`) ||
		manifest.Field[any](o.Content(), "spec", "storage", "size") != nil
}
