"""The SF-Transformer, the networks that its paper compares it with, and each contract's basis."""
