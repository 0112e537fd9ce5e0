//! Input beyond a limit is refused, and input at the limit is not. `bench/run` measures what a refusal costs.

use std::fs::File;

use crate::harness::Sandbox;
use crate::harness::samples::*;

const MIB: u64 = 1 << 20;

#[test]
fn more_than_512_mib() {
    let sandbox = Sandbox::with(&[("small.yaml", OLD_INGRESS)]);
    // Sparse, so that it takes no disk space.
    let grow = |size| File::create(sandbox.path("large.yaml")).unwrap().set_len(size).unwrap();
    grow(512 * MIB + 1);
    for command in ["lbfix large.yaml", "lbfix .", "cat large.yaml | lbfix"] {
        sandbox.run(command).fails(2).says("[limit-exceeded]").says("512 MiB");
    }
    sandbox
        .run("lbfix -c large.yaml small.yaml")
        .fails(2)
        .says("large.yaml");
    grow(512 * MIB - 1);
    sandbox.run("lbfix small.yaml large.yaml").fails(2).says("512 MiB");
}

#[test]
fn nesting_deeper_than_256() {
    let flow = |depth: usize| format!("{}{}\n", "[".repeat(depth), "]".repeat(depth));
    let json = |depth: usize| format!("{}1{}\n", "{\"a\":".repeat(depth), "}".repeat(depth));
    let dashes = |depth: usize| format!("{}a\n", "- ".repeat(depth));
    let sandbox = Sandbox::new();
    for nested in [flow, json, dashes] {
        sandbox.pipe(nested(256), "lbfix").exits(0).prints_only(nested(256));
        for depth in [257, 100_000] {
            sandbox
                .pipe(nested(depth), "lbfix")
                .fails(2)
                .says("[limit-exceeded]")
                .says("<stdin>:1:");
        }
    }
}

#[test]
fn an_object_at_the_nesting_limit_is_still_repaired() {
    let deep = |text: &str| format!("{text}status:\n  extra: {}{}\n", "[".repeat(254), "]".repeat(254));
    Sandbox::new()
        .pipe(deep(OLD_INGRESS), "lbfix")
        .exits(0)
        .prints_only(deep(NEW_INGRESS));
}

/// Each level holds ten of the one before.
fn aliases(levels: usize) -> String {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 10].join(", "));
    format!("a0: &a0 x\n{}", (1..=levels).map(level).collect::<String>())
}

#[test]
fn more_than_a_million_nodes_from_aliases() {
    let sandbox = Sandbox::new();
    sandbox.pipe(aliases(5), "lbfix").exits(0).prints_only(aliases(5));
    sandbox
        .pipe(aliases(30), "lbfix")
        .fails(2)
        .says("[limit-exceeded]")
        .says("<stdin>:7:");
}

#[test]
fn many_documents_that_each_stay_below_the_alias_limit() {
    Sandbox::new()
        .pipe(vec![aliases(5); 500].join("---\n"), "lbfix")
        .fails(2)
        .says("[limit-exceeded]");
}

/// Parsing would meet the syntax error first, so naming the limit shows that nothing was parsed.
#[test]
fn before_what_precedes_the_fault_is_parsed() {
    let broken = "a: [\n---\n";
    for (fault, line) in [(aliases(30), 9), ("[".repeat(300), 3), ("- ".repeat(300), 3)] {
        let stream = format!("{broken}{fault}\n---\n{fault}\n");
        Sandbox::new()
            .pipe(stream, "lbfix")
            .fails(2)
            .says("[limit-exceeded]")
            .says(&format!("<stdin>:{line}:"));
    }
}

#[test]
fn nesting_that_quoted_brackets_hide() {
    Sandbox::new()
        .pipe("[']', ".repeat(300), "lbfix")
        .fails(2)
        .says("[limit-exceeded]")
        .says("<stdin>:1:");
}

/// The check before parsing misses an anchor right after a quoted key's colon, so the parse itself must keep the count.
#[test]
fn many_documents_whose_anchors_hug_their_keys() {
    let entries: String = aliases(5)
        .lines()
        .map(|line| format!("\"{},", line.replace(": &", "\":&")))
        .collect();
    let stream = vec![format!("{{{entries}}}\n"); 500].join("---\n");
    Sandbox::new()
        .pipe(stream, "lbfix")
        .fails(2)
        .says("[limit-exceeded]")
        .says("in one run")
        .never_says("<stdin>:");
}
