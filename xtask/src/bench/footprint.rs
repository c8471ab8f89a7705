//! Memory and idle processor time, as Linux reports them in `/proc`.

use super::{
    machine::Machine,
    table::{Row, Unit},
};
use anyhow::{Context, Result, ensure};
use std::{
    fs::{self, File},
    io,
    os::fd::FromRawFd,
    path::{Path, PathBuf},
    ptr, thread,
    time::{Duration, Instant},
};

const AGENTS: usize = 32;
const FLOOD_BYTES: u64 = 1_000_000_000;
const IDLE_AGENTS: usize = 4;
const IDLE: Duration = Duration::from_secs(10);

pub(super) fn memory(binary: &Path) -> Result<Vec<Row>> {
    let machine = Machine::new(binary, 200)?;
    machine.configure(&format!("parallel = {AGENTS}\nmax_cost_usd = 1000"))?;
    let flood = format!("yes '{}' | head -c {FLOOD_BYTES}; echo >$SHARED/flooded", "a line of output ".repeat(5));
    machine.scripts(&format!("hold; edit; [ $number != 0 ] || {{ {flood}; }}"), ":")?;
    let gates = machine.gates(AGENTS)?;
    let mut running = machine.start(AGENTS, AGENTS, None)?;
    running.until_held(AGENTS)?;
    let pid = running.pid();
    let supervisors = supervisors_of(running.pid(), AGENTS)?;
    let mut coordinator = 0f64;
    let mut largest = 0f64;
    let mut supervisor_peaks = vec![0f64; supervisors.len()];
    let mut others = Some(&gates[1..]);
    gates[0].open()?;
    while !running.has_ended()? {
        coordinator = coordinator.max(megabytes(pid, "VmHWM:").unwrap_or_default());
        for (peak, supervisor) in supervisor_peaks.iter_mut().zip(&supervisors) {
            *peak = peak.max(megabytes(*supervisor, "RssAnon:").unwrap_or_default());
            largest = largest.max(*peak);
        }
        if let Some(gates) = others.take_if(|_| !machine.shared("flooded").is_empty()) {
            gates.iter().try_for_each(|gate| gate.open())?;
        }
        thread::sleep(Duration::from_millis(20));
    }
    running.finish()?;
    ensure!(coordinator > 0.0 && largest > 0.0, "/proc did not report the processes' memory");
    let row = |workload: &str, figure, at_most, detail| Row {
        workload: workload.into(),
        figure,
        at_most,
        unit: Unit::Megabytes,
        detail,
    };
    let median = super::table::median(supervisor_peaks);
    Ok(vec![
        row("The coordinator's memory, with 32 agents and 1 GB of output", coordinator, 60.0, "peak, resident".into()),
        row(
            "A supervisor's own memory, in that run",
            largest,
            5.0,
            format!("the largest; the median is {median:.1} MB"),
        ),
    ])
}

pub(super) fn idle(binary: &Path) -> Result<Vec<Row>> {
    let (mut screen, terminal) = pseudo_terminal()?;
    let shown = thread::spawn(move || {
        let mut shown = Vec::new();
        // The copy ends with an error once no process has the terminal open.
        let _ = io::copy(&mut screen, &mut shown);
        shown
    });
    let rows = vec![waiting(binary, None, "into a file")?, waiting(binary, Some(terminal), "at a terminal")?];
    ensure!(shown.join().is_ok_and(|shown| shown.contains(&0x1b)), "the run drew nothing on its terminal");
    Ok(rows)
}

fn waiting(binary: &Path, terminal: Option<File>, place: &str) -> Result<Row> {
    let machine = Machine::new(binary, 200)?;
    machine.scripts("hold; edit", ":")?;
    let gates = machine.gates(IDLE_AGENTS)?;
    let mut running = machine.start(IDLE_AGENTS, IDLE_AGENTS, terminal)?;
    running.until_held(IDLE_AGENTS)?;
    thread::sleep(Duration::from_secs(2));
    let processes = [vec![running.pid()], supervisors_of(running.pid(), IDLE_AGENTS)?].concat();
    let used = || processes.iter().map(|pid| processor_seconds(*pid)).sum::<Result<f64>>();
    let before = used()?;
    let began = Instant::now();
    thread::sleep(IDLE);
    let spent = used()? - before;
    let waited = began.elapsed().as_secs_f64();
    gates.iter().try_for_each(|gate| gate.open())?;
    running.finish()?;
    Ok(Row {
        workload: format!("A run that waits for 4 agents, {place}: its share of a core"),
        figure: spent / waited * 100.0,
        at_most: 1.0,
        unit: Unit::Percent,
        detail: format!("{:.0} ms in {waited:.0} s, with its supervisors and children", spent * 1000.0),
    })
}

fn proc_file(pid: u32, file: &str) -> PathBuf {
    PathBuf::from(format!("/proc/{pid}/{file}"))
}

/// The fields of `stat` that follow the program's name: the state is the first.
fn stat(pid: u32) -> Option<Vec<u64>> {
    let stat = fs::read_to_string(proc_file(pid, "stat")).ok()?;
    Some(stat.rsplit_once(')')?.1.split_whitespace().map(|field| field.parse().unwrap_or_default()).collect())
}

fn supervisors_of(coordinator: u32, at_least: usize) -> Result<Vec<u32>> {
    let all = fs::read_dir("/proc").context("this workload needs Linux")?.flatten();
    let children = all
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .filter(|pid| stat(*pid).is_some_and(|stat| stat.get(1) == Some(&coordinator.into())));
    let supervises_an_agent = |line: String| line.contains("__supervise") && line.ends_with("/agent\0");
    let found: Vec<u32> =
        children.filter(|pid| fs::read_to_string(proc_file(*pid, "cmdline")).is_ok_and(supervises_an_agent)).collect();
    ensure!(found.len() >= at_least, "{at_least} agents run, but {} supervisors were found", found.len());
    Ok(found)
}

fn megabytes(pid: u32, field: &str) -> Option<f64> {
    let status = fs::read_to_string(proc_file(pid, "status")).ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix(field))?.trim_end_matches("kB").trim();
    Some(kibibytes.parse::<f64>().ok()? * 1024.0 / 1e6)
}

/// The processor time of the process, and of its children that have ended.
fn processor_seconds(pid: u32) -> Result<f64> {
    let ticks: u64 = stat(pid).and_then(|stat| Some(stat.get(11..15)?.iter().sum())).context("a process has gone")?;
    // SAFETY: this only reads a setting.
    Ok(ticks as f64 / unsafe { libc::sysconf(libc::_SC_CLK_TCK) } as f64)
}

/// Returns the end from which the screen's output is read, and the terminal to give to a program.
pub(super) fn pseudo_terminal() -> Result<(File, File)> {
    let mut screen = 0;
    let mut terminal = 0;
    let mut size = libc::winsize { ws_row: 40, ws_col: 120, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: the pointers are to locals, or null where that is allowed.
    if unsafe { libc::openpty(&mut screen, &mut terminal, ptr::null_mut(), ptr::null_mut(), &raw mut size) } != 0 {
        return Err(io::Error::last_os_error().into());
    }
    // SAFETY: both were opened just now, and nothing else owns them.
    let (screen, terminal) = unsafe { (File::from_raw_fd(screen), File::from_raw_fd(terminal)) };
    // Unlike the originals, the copies are closed when a child starts its program.
    Ok((screen.try_clone()?, terminal.try_clone()?))
}
