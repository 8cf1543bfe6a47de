"""The manual's examples, which `basisline init examples` copies out."""
