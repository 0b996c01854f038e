"""From rules to gates, and from gates to weighted units and links."""
