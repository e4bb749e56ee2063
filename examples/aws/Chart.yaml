apiVersion: v2
name: aws
description: A network, storage, messaging and a role on AWS, as a chart that renders Specs.
version: 0.1.0
