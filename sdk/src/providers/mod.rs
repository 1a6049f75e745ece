//! Puts context into a model request, and sends it.
