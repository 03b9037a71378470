//! Turns a place and a job into a plan, and starts a launcher on it. All of it blocks.

use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{fs, io};

use tokio::process::{Child, Command};

use super::network::{Network, Networks, Reach};
use super::plan::{self, Job, Mode, Plan, Started};
use super::programs::Programs;
use super::scratch::{Folder, Scratch};
use super::view::{self, Access, View};
use super::{Running, launcher, seatbelt};
use crate::config::{Environment, Installed, Profile, SandboxSettings};
use crate::message::Audience;
use crate::sandbox::proxy::Proxy;
use crate::sandbox::{Hosts, Place, Process, Widening};

/// Inside a network namespace every port is free.
const PROXY_PORT: u16 = 3128;
const START_TIME: Duration = Duration::from_secs(30);

pub struct Launch {
    pub job: Job,
    pub env: Vec<(String, String)>,
    pub has_input: bool,
    pub has_network: bool,
    /// Where standard error goes, if not with the output.
    pub errors: Option<OwnedFd>,
}

pub struct Machine {
    launcher: PathBuf,
    home: PathBuf,
    profile_dir: PathBuf,
    key_file: PathBuf,
    listed: SandboxSettings,
    plugin_skills: Vec<PathBuf>,
    user_skills: Option<PathBuf>,
    memory_mb: u64,
    processes: u64,
    programs: OnceLock<Programs>,
    networks: Networks,
    scratch: Scratch,
}

impl Machine {
    pub fn new(profile: &Profile, launcher: PathBuf) -> Self {
        Self {
            launcher,
            home: profile.root.clone(),
            profile_dir: profile.dir.clone(),
            key_file: profile.secrets.vault().key_file().to_owned(),
            listed: profile.settings.sandbox.clone(),
            plugin_skills: profile
                .plugins
                .iter()
                .filter(|it| it.has_skills())
                .map(|it| it.folder.join("skills"))
                .collect(),
            user_skills: profile.settings.skills.trusted_user_folder(),
            memory_mb: profile.settings.terminal.max_memory_mb.get().into(),
            processes: profile.settings.terminal.max_processes.get().into(),
            programs: OnceLock::new(),
            networks: Networks::default(),
            scratch: Scratch::new(profile.dir.join("sandbox")),
        }
    }

    /// A place that is nobody's, for trying the sandbox out.
    pub fn empty_place(&self) -> io::Result<Place> {
        let workspace = self.scratch.folder_for(&Audience::new("probe-workspace"))?.tmp;
        Ok(Place { audience: Audience::new("probe"), workspace, is_trusted: false, wider: Widening::default() })
    }

    pub fn start(&self, mode: Mode, place: &Place, launch: Launch) -> io::Result<Process> {
        let folder = self.scratch.folder_for(&place.audience)?;
        let view = self.view(mode, place, &folder)?;
        let env = self.variables(mode, &view, &folder);
        let (memory_mb, processes) = (self.memory_mb, self.processes);
        let has_errors_apart = launch.errors.is_some();
        let mut plan =
            Plan { mode, view, proxy_port: None, env, memory_mb, processes, has_errors_apart, job: launch.job };

        let listed = self.listed.hosts.iter().filter(|_| place.is_trusted);
        let reach =
            Reach { audience: place.audience.clone(), hosts: listed.chain(&place.wider.hosts).cloned().collect() };
        let (mut network, is_isolated) = (None, mode == Mode::Namespaces);
        if launch.has_network {
            network = self.networks.find(&reach);
            if network.is_none() && !is_isolated {
                network = Some(self.serve(&reach, TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?, Vec::new())?);
            }
            let port = network.as_ref().map_or(PROXY_PORT, |network| network.port);
            plan.proxy_port = Some(port);
            plan.env.extend(reach.proxy_variables(port, is_isolated));
        }
        plan.env.extend(launch.env);
        let denials = network.as_ref().map(|network| network.proxy.denials());

        let (mut child, socket) = self.spawn(&plan, launch.has_input)?;
        let shared = network.iter().flat_map(|network| &network.namespaces).chain(&launch.errors);
        plan::send(&socket, &plan, &shared.collect::<Vec<_>>())?;
        let (started, mut files) = plan::receive::<Started>(&socket)?;
        started.map_err(io::Error::other)?;
        if let Some(listener) = files.pop() {
            network = Some(self.serve(&reach, listener.into(), files)?);
        }
        let denials = denials.or_else(|| Some(network.as_ref()?.proxy.denials()));
        let output = Box::pin(child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        let input = child.stdin.take().map(|input| Box::pin(input) as _);
        Ok(Process {
            output,
            input,
            control: Box::new(Running { child, denials, _lifeline: socket, _network: network }),
        })
    }

    fn serve(&self, reach: &Reach, listener: TcpListener, namespaces: Vec<OwnedFd>) -> io::Result<Arc<Network>> {
        let port = listener.local_addr()?.port();
        let proxy = Proxy::serve(listener, Hosts(reach.hosts.clone()))?;
        Ok(self.networks.add(reach.clone(), Network { proxy, port, namespaces }))
    }

    /// The plan holds secrets, so it goes by a socket, which the launcher finds in place of its standard error.
    fn spawn(&self, plan: &Plan, has_input: bool) -> io::Result<(Child, UnixStream)> {
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_read_timeout(Some(START_TIME))?;
        let is_wrapped = plan.mode == Mode::Seatbelt;
        let mut command = Command::new(if is_wrapped { Path::new(seatbelt::PROGRAM) } else { &self.launcher });
        if is_wrapped {
            command.args(seatbelt::arguments(plan, &self.launcher.canonicalize()?));
        }
        command.arg(launcher::ARGUMENT).env_clear().stdin(if has_input { Stdio::piped() } else { Stdio::null() });
        Ok((command.stdout(Stdio::piped()).stderr(OwnedFd::from(theirs)).spawn()?, socket))
    }

    fn programs(&self) -> &Programs {
        self.programs.get_or_init(|| Programs::find(&Environment::of_process()))
    }

    fn view(&self, mode: Mode, place: &Place, folder: &Folder) -> io::Result<View> {
        let mut hidden = view::private_to_talaria(&self.home, &self.key_file);
        if mode != Mode::Namespaces && rustix::process::geteuid().is_root() {
            // Here file modes do not hold a command back, since it must pass through root's folders to its workspace.
            let settings = ["/etc", "/usr/local/etc"].iter().filter_map(|folder| fs::canonicalize(folder).ok());
            hidden.extend(settings.flat_map(|folder| view::unreadable_to_others(&folder)));
        }
        let mut view = View::new(&place.workspace, &folder.tmp, hidden)?;
        view.grants.push(view::Grant { path: folder.gitconfig.clone(), access: Access::Read });
        for path in place.wider.read.iter().chain(&place.wider.write) {
            let real = self.expanded(path);
            if real.is_relative() || !real.exists() {
                return Err(io::Error::other(format!("{} is not the full path of anything", path.display())));
            }
            if view.hides(&real) {
                return Err(io::Error::other(format!("no setting or approval opens {}", path.display())));
            }
        }
        let extra = |listed: &[PathBuf], wider: &[PathBuf]| -> Vec<PathBuf> {
            listed.iter().filter(|_| place.is_trusted).chain(wider).map(|path| self.expanded(path)).collect()
        };
        for (paths, access) in [
            (&extra(&self.listed.write, &place.wider.write), Access::Write),
            (&self.programs().paths, Access::Programs),
            (&extra(&self.listed.read, &place.wider.read), Access::Read),
        ] {
            paths.iter().for_each(|path| view.grant(path, access));
        }
        self.show_skills(&mut view);
        let plugin = place.audience.as_str().strip_prefix(crate::sandbox::PLUGIN);
        let own = plugin.map(|name| Installed::folder(&self.profile_dir, name));
        own.iter().chain(&self.plugin_skills).for_each(|folder| self.show_of_plugin(&mut view, folder));
        Ok(view)
    }

    /// The one part of the home that every command sees, so that a skill's scripts can run.
    fn show_skills(&self, view: &mut View) {
        let own = self.profile_dir.canonicalize().map(|profile| profile.join("skills"));
        match own.and_then(|own| Ok((own.canonicalize()?, own))) {
            Ok((path, own)) if path == own => view.grants.push(view::Grant { path, access: Access::Read }),
            Ok((path, own)) if path.is_dir() && !own.starts_with(&path) => view.grant_linked(path),
            _ => {}
        }
        self.user_skills.iter().for_each(|folder| view.grant(folder, Access::Read));
    }

    /// Never through a link, which the plugin's author could have pointed anywhere.
    fn show_of_plugin(&self, view: &mut View, folder: &Path) {
        let within = folder.strip_prefix(&self.profile_dir).unwrap_or(folder);
        let unlinked = self.profile_dir.canonicalize().map(|profile| profile.join(within));
        let path = folder.canonicalize().ok().filter(|path| unlinked.is_ok_and(|unlinked| *path == unlinked));
        let path = path.filter(|path| !view.allows(path, Access::Read));
        view.grants.extend(path.map(|path| view::Grant { path, access: Access::Read }));
    }

    fn expanded(&self, path: &Path) -> PathBuf {
        match (path.strip_prefix("~"), &self.programs().user_home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => path.to_owned(),
        }
    }

    fn variables(&self, mode: Mode, view: &View, folder: &Folder) -> Vec<(String, String)> {
        let temporary = if mode == Mode::Namespaces { Path::new("/tmp") } else { &view.scratch };
        let paths = [
            ("HOME", view.workspace.clone()),
            ("TMPDIR", temporary.to_owned()),
            ("XDG_CACHE_HOME", temporary.join(".cache")),
            ("GIT_CONFIG_SYSTEM", folder.gitconfig.clone()),
        ];
        let paths = paths.map(|(name, path)| (name.to_owned(), path.display().to_string()));
        // Nobody is at a keyboard, and output is wanted as it comes.
        let unattended = [("TERM", "dumb"), ("PAGER", "cat"), ("GIT_TERMINAL_PROMPT", "0"), ("PYTHONUNBUFFERED", "1")];
        let unattended = unattended.map(|(name, value)| (name.to_owned(), value.to_owned()));
        self.programs().env.iter().cloned().chain(paths).chain(unattended).collect()
    }
}
