#!/bin/sh
# Puts the servers of `make integration` into a folder, unless they are there: Apache Kafka, Kafka Connect and Debezium
# from Maven Central, SeaweedFS from conda-forge, and Postgres from the system or else from conda-forge.
set -eu
mkdir -p "$1"
into=$(cd "$1" && pwd)
cd "$(dirname "$0")"

need() {
	command -v "$1" >/dev/null || {
		echo "make integration needs $2" >&2
		exit 1
	}
}
need java "Java 17 or later (Debian: default-jre-headless)"
need redis-server "redis-server"

# The copy of a project file is written last, and so marks a download that is complete and current.
for project in kafka debezium; do
	cmp -s $project.xml "$into/$project.xml" && continue
	need mvn "Maven (Debian: maven)"
	rm -rf "${into:?}/$project"
	mvn --quiet --batch-mode --file $project.xml org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies \
		-DincludeScope=runtime -DoutputDirectory="$into/$project"
	cp $project.xml "$into"
done

# conda FOLDER PACKAGE
conda() {
	need micromamba "micromamba, to get $2 from conda-forge"
	rm -rf "${into:?}/$1"
	micromamba create --quiet --yes --prefix "$into/$1" --override-channels --channel conda-forge "$2"
}
[ -x "$into/seaweedfs/bin/weed" ] || conda seaweedfs seaweedfs

for system in /usr/lib/postgresql/*; do
	[ -x "$into/postgres/bin/initdb" ] || [ ! -x "$system/bin/initdb" ] || ln -sfn "$system" "$into/postgres"
done
[ -x "$into/postgres/bin/initdb" ] || conda postgres postgresql
