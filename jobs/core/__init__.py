"""What a model is made of: settings, context, result, sampling and intervals."""
