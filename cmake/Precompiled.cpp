// Gives the target that owns the precompiled header something to compile.
