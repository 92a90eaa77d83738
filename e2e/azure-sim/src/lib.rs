//! A simulated Azure Resource Manager and token service.
