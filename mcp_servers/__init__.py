"""The agents' tools, and the permissions and sandboxes that limit them."""
