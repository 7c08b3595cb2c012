<?xml version="1.0" encoding="UTF-8"?>
<!-- Debezium's Postgres connector, as a plugin of Kafka Connect. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>treeline</groupId>
  <artifactId>debezium</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency><groupId>io.debezium</groupId><artifactId>debezium-connector-postgres</artifactId><version>3.7.1.Final</version></dependency>
  </dependencies>
</project>
