//! Runs command lines in which `tickweir` is the program under test.

use std::path::Path;
use std::process::{Command, Stdio};

use tempfile::TempDir;

/// A scratch folder to run commands in.
pub struct Shell(TempDir);

pub struct Outcome {
    pub succeeded: bool,
    pub stdout: String,
    pub stderr: String,
}

pub fn command(folder: &Path, line: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.arg("-c").arg(format!("tickweir() {{ \"$TICKWEIR\" \"$@\"; }}; {line}"));
    shell.env("TICKWEIR", env!("CARGO_BIN_EXE_tickweir-under-test")).current_dir(folder).stdin(Stdio::null());
    shell
}

pub fn run(folder: &Path, line: &str) -> Outcome {
    let (output, text) = (command(folder, line).output().unwrap(), |bytes| String::from_utf8(bytes).unwrap());
    Outcome { succeeded: output.status.success(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

impl Shell {
    /// Takes the name and the text of each file.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
        Self(folder)
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn run(&self, line: &str) -> Outcome {
        run(self.folder(), line)
    }

    /// What a command that must succeed prints.
    #[track_caller]
    pub fn output(&self, line: &str) -> String {
        let outcome = self.run(line);
        assert!(outcome.succeeded, "{line}: {}", outcome.stderr);
        outcome.stdout
    }

    #[track_caller]
    pub fn assert_fails(&self, line: &str, message: &str) {
        let outcome = self.run(line);
        assert!(!outcome.succeeded && outcome.stderr.contains(message), "wanted {message}, got {}", outcome.stderr);
    }
}
