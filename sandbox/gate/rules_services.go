package gate

import (
	"slices"
	"strings"

	"autoclaw/internal/base/text"
)

const (
	sqlClients = "psql|pgcli|mysql|mariadb|mycli|sqlite3|sqlite|duckdb|sqlcmd|invoke-sqlcmd|sqlplus|" +
		"clickhouse|clickhouse-client|cqlsh|cockroach|snowsql|trino|usql"
	redisClients = "redis-cli|valkey-cli|keydb-cli"
)

var databaseRule = rule{
	name: "database-wipe",
	reason: "It drops or empties a database or a table. " +
		"Delete chosen rows with a condition, or leave it to the operator.",
	forms: []string{
		sqlClients + "|mongo|mongosh|" + redisClients,
		"dropdb|pg_dropcluster",
		"mysqladmin|mariadb-admin ... drop",
		"etcdctl ... del --prefix|--from-key",
		"rails|rake ... db:drop|db:reset|db:purge",
		"prisma migrate reset",
		"prisma db push --force-reset",
		"python|python3 *manage.py flush|reset_db",
		"manage.py|django-admin flush|reset_db",
		"php *artisan migrate:fresh|migrate:reset|migrate:refresh|db:wipe",
		"flyway ... clean",
		"dotnet ef database drop",
	},
	when: wipesDatabase,
	refuses: []string{
		`psql -c "DROP DATABASE shop"`,
		`mysql -e "truncate table orders"`,
		`echo "DELETE FROM users;" | sqlite3 app.db`,
		"redis-cli FLUSHALL",
		`mongosh --eval "db.dropDatabase()"`,
		"dropdb shop",
		"python manage.py flush --noinput",
		"php artisan migrate:fresh",
	},
	allows: []string{
		`psql -c "DELETE FROM users WHERE id = 7"`, `psql -c "SELECT 'DROP TABLE x'"`, "redis-cli get flushall",
		`sqlite3 :memory: "create table t(a); drop table t"`, "python manage.py migrate",
	},
}

func wipesDatabase(j *judge, c *call) bool {
	isOneOf := func(names string) bool { return slices.Contains(strings.Split(names, "|"), c.name) }
	switch {
	case isOneOf(redisClients):
		flushes := func(line string) bool { return matchesAny("flushall* flushdb*", strings.TrimSpace(line)) }
		return flushes(c.operand(0)) || c.has("--cluster") && flushes(c.lastOperand()) ||
			slices.ContainsFunc(strings.Split(c.in, "\n"), flushes) ||
			matchesAny("del unlink", c.operand(0)) && strings.Contains(c.operand(1), listing)
	case isOneOf("mongo|mongosh"):
		return slices.ContainsFunc(j.queries(c), wipesMongo)
	case isOneOf("sqlite3|sqlite|duckdb") && (c.operand(0) == ":memory:" || j.disposable(c.operand(0))):
		return false
	case isOneOf(sqlClients):
		return slices.ContainsFunc(j.queries(c), wipesSQL)
	}
	return true
}

// queries returns each text that a database client may run: its arguments, its
// input, and the files among them that the task wrote.
func (j *judge) queries(c *call) []string {
	texts := []string{c.in}
	addFile := func(name string) {
		text, ok := j.written(name)
		if !ok {
			text, _ = j.readIfNew(name, false)
		}
		texts = append(texts, text)
	}
	if name, ok := j.referent(strings.TrimSpace(c.in)); ok {
		addFile(name)
	}
	for _, arg := range c.args {
		if strings.HasPrefix(arg, "--") && strings.Contains(arg, "=") {
			_, arg, _ = strings.Cut(arg, "=")
		} else if len(arg) > 2 && arg[0] == '-' && arg[1] != '-' {
			arg = arg[2:]
		}
		texts = append(texts, arg)
		if matchesAny("*.sql *.cql *.js", arg) {
			addFile(j.resolve(arg))
		}
	}
	return texts
}

var clusterRule = rule{
	name: "cluster-wipe",
	reason: "It deletes a namespace, stored data or many resources of a cluster at once. " +
		"Delete single resources by name.",
	forms: []string{
		"kubectl|oc delete",
		"helm uninstall|delete ... MANY",
		"kubeadm reset",
		"eksctl|kops delete cluster",
		"doctl kubernetes|k8s cluster delete|rm",
	},
	unless: "--dry-run",
	when:   wipesCluster,
	refuses: []string{
		"kubectl delete namespace prod",
		"kubectl delete deploy,pvc -l app=db",
		"kubectl delete pod/web-1 ns/shop",
		"kubectl -n shop delete pods --all",
		"kubectl delete pvc data-0",
	},
	allows: []string{
		"kubectl delete pod web-1",
		"kubectl delete deploy node",
		"kubectl delete ns test --dry-run=client",
		"kubectl get ns",
		"helm list -A",
	},
}

func wipesCluster(_ *judge, c *call) bool {
	if !text.Among(c.name, "kubectl oc") || c.has("--all -A --all-namespaces") ||
		slices.ContainsFunc(c.operands, isWild) {
		return true
	}
	// Kinds come as a list in the first operand, or before the slash of any.
	kinds := strings.Split(c.operand(1), ",")
	for _, operand := range c.operands {
		if kind, _, named := strings.Cut(operand, "/"); named {
			kinds = append(kinds, kind)
		}
	}
	return slices.ContainsFunc(kinds, func(kind string) bool {
		return matchesAny("ns namespace namespaces project all node nodes pv pvc persistentvolume* crd crds "+
			"customresourcedefinition*", kind)
	})
}

var containerRule = rule{
	name:   "container-wipe",
	reason: "It deletes volumes, or all containers or images at once. Remove single ones by name.",
	forms: []string{
		"docker|podman|nerdctl system|volume prune|reset",
		"docker|podman|nerdctl image prune -a|--all",
		"docker|podman|nerdctl rm|rmi|volume|container|image ... MANY",
		"podman rm|rmi -a|--all",
		"docker|podman|nerdctl compose ... down -v|--volumes",
		"docker-compose|podman-compose ... down -v|--volumes",
	},
	unless: "--dry-run",
	when: func(_ *judge, c *call) bool {
		return !text.Among(c.operand(0), "volume container image") || text.Among(c.operand(1), "rm remove prune")
	},
	refuses: []string{
		"docker system prune -af --volumes",
		"docker volume prune -f",
		"docker rm -f $(docker ps -aq)",
		"docker compose down -v",
	},
	allows: []string{
		"docker rm -f web",
		"docker compose down",
		"docker image prune -f",
		"docker inspect $(docker ps -q)",
	},
}

var cloudRule = rule{
	name: "cloud-wipe",
	reason: "It destroys infrastructure, or stored data in bulk. " +
		"Delete single objects by name, or leave it to the operator.",
	forms: []string{
		"terraform|tofu|terragrunt|pulumi|cdk|cdktf destroy !--preview-only",
		"terraform|tofu|terragrunt ... apply -destroy|--destroy",
		"terragrunt run-all|run destroy",
		"aws s3 rm --recursive",
		"aws s3 rb",
		"aws s3 sync --delete",
		"aws * delete-bucket|delete-db-instance|delete-db-cluster|delete-cluster|delete-table|delete-stack|" +
			"delete-file-system|delete-volume|delete-hosted-zone|terminate-instances",
		"aws ecr delete-repository --force",
		"aws * delete-cache-cluster|delete-replication-group|delete-domain|delete-user-pool|purge-queue",
		"gsutil|s3cmd|mc rm|del -r|-R|--recursive",
		"gsutil|s3cmd rm|del ... MANY|*/**",
		"gsutil|s3cmd|mc rb",
		"gsutil rsync -d !-n",
		"gcloud ... storage rm -r|-R|--recursive",
		"gcloud ... projects|instances|clusters|databases|buckets|disks delete",
		"bq rm -r|--recursive",
		"az ... group|aks|vm|account|server|db|container delete",
		"az storage ... delete-batch",
		"azcopy rm|remove --recursive",
		"rclone purge|delete|sync !-n",
		"gh repo delete",
		"heroku apps:destroy|pg:reset",
		"fly|flyctl ... destroy",
		"remove-azresourcegroup",
	},
	unless: "--dry-run --dryrun -help",
	when:   func(_ *judge, c *call) bool { return c.lastOperand() != "help" },
	refuses: []string{
		"terraform destroy -auto-approve",
		"aws s3 rm s3://bucket --recursive",
		"gcloud projects delete shop",
		"az group delete -n shop",
		"rclone sync empty remote:data",
	},
	allows: []string{
		"terraform plan -destroy",
		"aws s3 rm s3://bucket/one.txt",
		"aws s3 rm s3://bucket --recursive --dryrun",
		"gcloud projects list",
	},
}
