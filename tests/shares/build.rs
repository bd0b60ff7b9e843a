fn main() {
    let directory = std::env::var("OUT_DIR").unwrap();
    for (name, option) in [("library.so", "-DLATE"), ("libearly.so", "-DEARLY")] {
        let (mut compiler, library) = (std::process::Command::new("cc"), format!("{directory}/{name}"));
        let options = ["-O1", "-fno-inline", "-shared", "-fPIC", "-Wl,-Bsymbolic", option, "library.c", "-o", &library];
        assert!(compiler.args(options).status().unwrap().success());
    }
    println!("cargo:rustc-link-search={directory}\ncargo:rustc-link-lib=early");
}
