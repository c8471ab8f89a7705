class Greenrail < Formula
  desc "Drives coding agents to a branch that your own checks have verified"
  homepage "@REPOSITORY@"
  version "@VERSION@"
  license any_of: ["MIT", "Apache-2.0"]

@ARCHIVES@
  def install
    bin.install "bin/greenrail"
    man1.install Dir["share/man/man1/*"]
    doc.install Dir["share/doc/greenrail/*"]
    bash_completion.install "share/bash-completion/completions/greenrail"
    fish_completion.install "share/fish/vendor_completions.d/greenrail.fish"
    zsh_completion.install "share/zsh/site-functions/_greenrail"
  end

  test do
    assert_match version.to_s, shell_output("#{bin}/greenrail --version")
    system bin/"greenrail", "demo"
  end
end
