//! What does not compile, and the page that shows it.
//!
//! After a change to a message, run `TRYBUILD=overwrite cargo test --test ui` and read the diff.

use std::{collections::BTreeSet, env, fs, path::Path};

#[test]
fn mistakes_get_the_messages_that_the_docs_show() {
    // The cases run when this is dropped, and must be up to date before the page is compared.
    let cases = trybuild::TestCases::new();
    cases.compile_fail("tests/ui/cases/*.rs");
    drop(cases);

    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (path, cases) = (root.join("docs/compile-errors.md"), root.join("tests/ui/cases"));
    let page = fs::read_to_string(&path).unwrap();
    let (true_page, shown) = with_real_messages(&page, &cases);
    if env::var("TRYBUILD").is_ok_and(|mode| mode == "overwrite") {
        fs::write(path, true_page).unwrap();
    } else {
        assert!(page == true_page, "docs/compile-errors.md is stale; run with TRYBUILD=overwrite");
    }
    for case in fs::read_dir(cases).unwrap() {
        let case = case.unwrap().path().file_stem().unwrap().to_string_lossy().into_owned();
        assert!(shown.contains(&*case), "docs/compile-errors.md does not show `{case}`");
    }
}

/// Fills the code block after each `<!-- case: name -->`, and lists those names.
fn with_real_messages<'a>(page: &'a str, cases: &Path) -> (String, BTreeSet<&'a str>) {
    let mut parts = page.split("<!-- case: ");
    let (mut filled, mut shown) = (parts.next().unwrap().to_owned(), BTreeSet::new());
    for part in parts {
        let (case, block) = part.split_once(" -->\n```text").unwrap();
        let (_, after) = block.split_once("\n```\n").unwrap();
        let messages = fs::read_to_string(cases.join(format!("{case}.stderr"))).unwrap();
        assert!(!messages.contains("__"), "`{case}` shows a private name");
        let messages = messages.replace(&format!("tests/ui/cases/{case}.rs"), "src/main.rs");
        filled += &format!("<!-- case: {case} -->\n```text\n{messages}```\n{after}");
        shown.insert(case);
    }
    (filled, shown)
}
