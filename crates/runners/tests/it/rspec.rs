use crate::project::Project;

const SPEC: &str = r#"
RSpec.describe "sums" do
  it("adds") { expect(1).to eq(1) }
  it("adds") { expect(1).to eq("2\n") }
  it("raises") { {}.fetch(:lost) }
  xit("later") {}
end
"#;

#[test]
fn rspec_is_read_and_chosen() {
    let other = "RSpec.describe(Array) { it { is_expected.to be_empty } }";
    let project = Project::new(&[("spec/a_spec.rb", SPEC), ("spec/b_spec.rb", other), (".rspec", "--warnings")]);
    let adds = "Passed spec/a_spec.rb::sums::adds";
    let later = "Skipped spec/a_spec.rb::sums::later";
    let other = "Passed spec/b_spec.rb::Array::example";
    let ran = project.run("rspec --order random");
    ran.exits(1)
        .has(&[adds, later, other, "Failed spec/a_spec.rb::sums::adds #2", "Crashed spec/a_spec.rb::sums::raises"])
        .says("adds #2", &["got: 1", "spec/a_spec.rb:4"]);
    assert!(!ran.output.contains("rspec.rb"), "{}", ran.output);
    let red = ["spec/a_spec.rb::sums::adds #2", "spec/a_spec.rb::sums::raises"];
    project.except("rspec", &red).exits(0).has(&[adds, later, other]);
    project.only("rspec", &["spec/b_spec.rb"], &["spec/a_spec.rb::sums::adds"]).exits(0).has(&[adds, other]);
    project.run("rspec -e nothing").exits(0).has(&[]);
    project.write("spec/c_spec.rb", "require 'missing'");
    project.run("rspec").exits(1).has(&["load error"]);
}
