apiVersion: v2
name: indexer
description: Keeps Elasticsearch or OpenSearch true to Overture's Song and Lyric
type: application
version: 0.1.0
