apiVersion: v2
name: reckon-agent
version: 1.0.0
description: Agents that finish the killed and detached runs of the stacks whose state is in this release's namespace.
