# frozen_string_literal: true

# Listens to RSpec's reporter, beside the user's formatters. It loads no library, since Bundler may want another version.
module GreenrailHook
  RECORDS = ENV["GREENRAIL_RECORDS"]

  class << self
    # A fault in a hook must not reach the runner, and a runner that a test starts is not recorded.
    def watching(reporter)
      yield if reporter.equal?(@reporter)
    rescue StandardError
      nil
    end

    def start(reporter)
      return if @reporter

      @root = "#{File.realpath(ENV["GREENRAIL_ROOT"])}/"
      @file = File.open(File.join(RECORDS, "rspec-#{Process.pid}-#{Random.new.rand(1 << 60)}.jsonl"), "ab")
      @file.sync = true
      @reporter = reporter
      ENV["GREENRAIL_IN_TEST"] = "1"
      add("load_error") if RSpec.world.wants_to_quit
      name_examples
      choose
    rescue StandardError
      nil
    end

    def add(event, example = nil, message = "")
      name = example ? @names.fetch(example) : ""
      @file.write(%({"event":"#{event}","name":#{quote(name)},"message":#{quote(message)}}\n))
    end

    def add_failure(example)
      error = example.execution_result.exception
      is_assertion = error.class.ancestors.any? { |kind| kind.name =~ /Expectation|Assertion|PendingExampleFixed/ }
      frames = (error.backtrace || []).select { |frame| frame.start_with?(@root, "./") }.first(6)
      add(is_assertion ? "failed" : "crashed", example, ["#{error.class}: #{error.message[0, 4000]}", *frames].join("\n"))
    end

    private

    def quote(text)
      escaped = text.dup.force_encoding("UTF-8").scrub.gsub(/["\\\x00-\x1f]/) { |char| format("\\u%04x", char.ord) }
      %("#{escaped}")
    end

    def relative(path)
      File.expand_path(path).sub(@root, "")
    end

    def name_examples
      counts = Hash.new(0)
      @names = {}.compare_by_identity
      RSpec.world.example_groups.flat_map(&:descendants).flat_map(&:examples).each do |example|
        groups = example.example_group.parent_groups.reverse
        # An example without a description gets one from its matcher, which depends on how far it ran.
        title = example.metadata[:description].to_s.empty? ? "example" : example.metadata[:description]
        name = [relative(groups.first.metadata[:file_path]), *groups.map(&:description), title].join("::").gsub(@root, "")
        counts[name] += 1
        @names[example] = counts[name] == 1 ? name : "#{name} ##{counts[name]}"
      end
    end

    def choose
      kind, *lines = File.read(File.join(RECORDS, "selection.txt"), encoding: "UTF-8").split("\n")
      return if kind == "all"

      listed = lines.to_h { |line| [line, true] }
      RSpec.world.example_groups.flat_map(&:descendants).each do |group|
        RSpec.world.filtered_examples[group] = RSpec.world.filtered_examples[group].select do |example|
          name = @names.fetch(example)
          files = [name.split("::").first, relative(example.metadata[:file_path])]
          is_listed = listed["name #{name.tr("\n", " ")}"] || files.any? { |file| listed["file #{file}"] }
          kind == "only" ? is_listed : !is_listed
        end
      end
    end
  end

  module Reporter
    def start(*)
      GreenrailHook.start(self)
      super
    end

    def example_started(example)
      GreenrailHook.watching(self) { GreenrailHook.add("started", example) }
      super
    end

    def example_passed(example)
      GreenrailHook.watching(self) { GreenrailHook.add("passed", example) }
      super
    end

    def example_pending(example)
      GreenrailHook.watching(self) { GreenrailHook.add("skipped", example) }
      super
    end

    def example_failed(example)
      GreenrailHook.watching(self) { GreenrailHook.add_failure(example) }
      super
    end
  end

  if RECORDS && !ENV["GREENRAIL_IN_TEST"] && defined?(RSpec::Core::Reporter)
    RSpec::Core::Reporter.send(:prepend, Reporter)
  end
end
