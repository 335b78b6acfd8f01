"""An IRSA network on modems: `plan`, `station` and `source`. See docs/irsa-network.md."""
