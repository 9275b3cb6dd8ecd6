"""What a log says of policies: replay, inverse propensity weights, and advice."""
