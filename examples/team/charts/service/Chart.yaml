apiVersion: v2
name: service
description: A small service with a migration, which each of the team's services is made from.
version: 1.0.0
