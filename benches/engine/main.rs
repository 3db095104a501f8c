//! Times the engine beside the bare cost of the disk, in one run: `cargo bench --bench engine`.
//!
//! An argument picks the parts whose names contain it.

mod footprint;
mod resume;
mod steps;
mod workload;

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    // The footprint comes first, because it reads the peak memory of the whole process.
    let parts: [(&str, fn(&tokio::runtime::Runtime)); 3] = [
        ("footprint", |runtime| runtime.block_on(footprint::measure())),
        ("steps", |runtime| runtime.block_on(steps::measure())),
        ("resume", |runtime| runtime.block_on(resume::measure())),
    ];
    for (name, measure) in parts {
        if wanted.is_empty() || wanted.iter().any(|part| name.contains(part)) {
            println!("\n## {name}\n");
            measure(&runtime);
        }
    }
}
