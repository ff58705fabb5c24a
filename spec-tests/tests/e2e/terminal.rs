//! A command on a real pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Child, Command};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};

use rustix::fs::{Mode, OFlags};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{Winsize, tcsetwinsize};
use spec_tests::e2e::PATIENCE;

pub(crate) struct Terminal {
    child: Child,
    keyboard: File,
    output: Receiver<Vec<u8>>,
    shown: Vec<u8>,
    /// How much of `shown` earlier waits have passed.
    passed: usize,
}

impl Terminal {
    pub(crate) fn run(mut command: Command) -> Self {
        let keyboard = File::from(pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap());
        // macOS has no flag for this in `openpt`.
        fcntl_setfd(&keyboard, FdFlags::CLOEXEC).unwrap();
        pty::grantpt(&keyboard).and_then(|()| pty::unlockpt(&keyboard)).unwrap();

        let name = pty::ptsname(&keyboard, []).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let device = rustix::fs::open(&*name, flags, Mode::empty()).unwrap();
        let size = Winsize { ws_row: 40, ws_col: 120, ws_xpixel: 0, ws_ypixel: 0 };
        tcsetwinsize(&device, size).unwrap();
        let line = || device.try_clone().unwrap();
        command.stdin(line()).stdout(line()).stderr(line()).env("NO_COLOR", "1");
        let child = command.spawn().unwrap();

        let (sender, output) = channel();
        let mut screen = keyboard.try_clone().unwrap();
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = screen.read(&mut buffer) {
                let _ = sender.send(buffer[..count].to_vec());
            }
        });
        Self { child, keyboard, output, shown: Vec::new(), passed: 0 }
    }

    /// Waits for `text` to appear after what was last waited for.
    #[track_caller]
    pub(crate) fn sees(&mut self, text: &str) -> &mut Self {
        loop {
            let mut windows = self.shown[self.passed..].windows(text.len());
            if let Some(at) = windows.position(|window| window == text.as_bytes()) {
                self.passed += at + text.len();
                return self;
            }
            assert!(self.read_more(), "expected {text:?} in {:?}", self.screen());
        }
    }

    /// Waits for the prompt called `title`, and types `keys`.
    #[track_caller]
    pub(crate) fn answer(&mut self, title: &str, keys: &str) -> &mut Self {
        self.sees(&format!("? {title}")).types(keys)
    }

    pub(crate) fn types(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Waits for a successful exit, and returns all that was shown.
    #[track_caller]
    pub(crate) fn finish(mut self) -> String {
        while self.read_more() {}
        assert!(self.child.wait().unwrap().success(), "{:?}", self.screen());
        self.screen()
    }

    fn read_more(&mut self) -> bool {
        let more = self.output.recv_timeout(PATIENCE);
        assert_ne!(more, Err(RecvTimeoutError::Timeout), "stuck at {:?}", self.screen());
        more.map(|bytes| self.shown.extend(bytes)).is_ok()
    }

    fn screen(&self) -> String {
        String::from_utf8_lossy(&self.shown).into()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
