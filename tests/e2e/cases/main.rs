//! Workflows on real agents whose model is scripted, and on stand-ins that misbehave.

mod conformance;
mod faulty_pi;
mod pi;
mod rig;
